"""The names under which programs write a file that is not yet whole."""

_SUFFIXES = (".part", ".partial", ".filepart", ".tmp", ".writing", ".inprogress", "._copying_")


def is_temporary(name: str) -> bool:
    return name.startswith(".") or name.lower().endswith(_SUFFIXES)
