"""Finds the records at a path of keys, such as `result.items`, in JSON documents."""

from collections.abc import Iterator

from lakedock.errors import FileError
from lakedock.readers.reading_settings import TOP_LEVEL
from lakedock.readers.text.decoding import DecodedText
from lakedock.readers.text.json_scanner import JsonScanner


def records_at(text: DecodedText, path: str) -> Iterator[tuple[int, str]]:
    """Yield each record's number and text. An object may follow another, as pages of results do."""
    scanner = JsonScanner(text.pieces())
    found = 0

    def records() -> Iterator[tuple[int, str]]:
        nonlocal found
        found += 1
        for _ in scanner.items() if scanner.peek() == "[" else [None]:
            scanner.row += 1
            yield scanner.row, scanner.take_value()

    def search(rest: str) -> Iterator[tuple[int, str]]:
        if scanner.peek() == "[":
            for _ in scanner.items():
                yield from search(rest)
        elif scanner.peek() != "{":
            scanner.take_value()
        else:
            for key in scanner.keys():  # noqa: SIM118
                if key == rest and scanner.peek() in ("[", "{"):
                    yield from records()
                elif rest.startswith(f"{key}."):
                    yield from search(rest[len(key) + 1 :])
                else:
                    scanner.skip_value()

    while opening := scanner.peek():
        yield from records() if path == TOP_LEVEL else search(path)
        if scanner.peek() and (opening, scanner.peek()) != ("{", "{"):
            raise FileError("Text follows the end of the JSON. Send one document in each file.")
    if not found:
        raise FileError(
            f"The JSON has no list under {path}, where the reading setting records says that its "
            "rows are. Correct the file or the setting.",
            code="records",
        )
