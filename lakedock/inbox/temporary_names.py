"""The names under which programs write a file that is not yet whole."""

_SUFFIXES = (".part", ".partial", ".filepart", ".tmp")


def is_temporary(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES)
