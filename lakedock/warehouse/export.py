"""Writes the layers that the API streams for a folder or view as Parquet, with a manifest."""

import json
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from lakedock.errors import LakedockError, UnavailableError
from lakedock.names import Layer
from lakedock.warehouse.directory import replacing
from lakedock.warehouse.files import write_manifest, write_table

# Under this key, a stream's schema metadata gives its table, snapshot and number of rows.
LAYER_KEY = b"lakedock.layer"
NO_TABLE = "no_table"  # The code of the error whose message says why a layer has no table.


def write_export(
    subject: Mapping[str, str],
    open_layer: Callable[[Layer], AbstractContextManager[IO[bytes]]],
    out: Path,
) -> dict[str, Any]:
    """Write all layers or none to `out`, and return the manifest. `subject` names the source."""
    layers = {}
    with replacing(out) as root:
        for layer in Layer:
            try:
                with open_layer(layer) as stream:
                    layers[layer.value] = _write_layer(root, layer, stream, subject)
            except LakedockError as error:
                if error.code != NO_TABLE:
                    raise
                layers[layer.value] = {"skipped": error.message}
        return write_manifest(root, subject, layers)


def _write_layer(
    root: Path, layer: Layer, stream: IO[bytes], subject: Mapping[str, str]
) -> dict[str, Any]:
    cut_off = UnavailableError(f"The download of {layer} broke off. Run the export again.")
    try:
        reader = pa.ipc.open_stream(stream)
        sent: dict[str, Any] = json.loads(reader.schema.metadata[LAYER_KEY])
        # The name comes from the server, and must not choose a directory.
        path = f"{layer}/{Path(sent['table']).name}.parquet"
        written = write_table(
            root, path, reader.schema, reader, {**subject, "layer": layer, **sent}
        )
    except (pa.ArrowException, OSError) as error:
        if getattr(error, "errno", None):  # Only a disk error has one. A short read does not.
            raise
        raise cut_off from None
    if written["rows"] != sent["rows"]:
        raise cut_off
    return sent | written
