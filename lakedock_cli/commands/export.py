"""`lakedock export`: a folder's or a view's layers as Parquet."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import click

from lakedock.errors import InvalidError, LakedockError
from lakedock.names import VIEW_PREFIX, FolderPath, Layer, is_code
from lakedock.warehouse.export import write_export
from lakedock_cli.connecting import connect
from lakedock_cli.console import byte_progress
from lakedock_client import ClientError


@click.command()
@click.argument("source", metavar="FOLDER_OR_VIEW")
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The directory to write. An earlier export there is replaced.",
)
def export(source: str, out: Path) -> None:
    """Write the layers of VENDOR/PROJECT/FOLDER, or of a view by its name, as Parquet.

    It reads with your own access, and personal data stays masked.
    """
    kind, name = _parse(source)
    with connect() as client, byte_progress() as progress:

        @contextmanager
        def open_layer(layer: Layer) -> Iterator[IO[bytes]]:
            path = f"/api/{kind}s/{name}/export"
            with (
                _as_own_errors(),
                client.stream("GET", path, params={"layer": layer.value}) as response,
            ):
                task = progress.add_task(layer, total=None)

                def chunks() -> Iterator[bytes]:
                    for chunk in response.iter_bytes():
                        progress.advance(task, len(chunk))
                        yield chunk

                yield io.BufferedReader(_Chunks(chunks()))

        manifest = write_export({kind: name}, open_layer, out)
    for layer in Layer:
        entry = manifest[layer]
        if "skipped" in entry:
            click.echo(f"No {layer}. {entry['skipped']}")
        else:
            click.echo(f"{entry['path']}: {entry['rows']:,} row{'s' * (entry['rows'] != 1)}")
    click.echo(f"Wrote {out / 'manifest.json'}")


@contextmanager
def _as_own_errors() -> Iterator[None]:
    """The writer tells a layer without a table by the code of a LakedockError."""
    try:
        yield
    except ClientError as error:
        raise LakedockError(error.message, code=error.code) from error


def _parse(source: str) -> tuple[str, str]:
    """Return the source's kind and name. A table name is accepted too, as the site shows those."""
    if folder := FolderPath.parse(source) if "/" in source else FolderPath.from_table(source):
        return "folder", str(folder)
    if is_code(name := source.removeprefix(VIEW_PREFIX)):
        return "view", name
    raise InvalidError("Name a folder as VENDOR/PROJECT/FOLDER, or a view by its name.")


class _Chunks(io.RawIOBase):
    """Chunks of bytes as a file, which is what Arrow reads."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size
