import io
import json
from contextlib import nullcontext

import pyarrow as pa
import pytest

from lakedock.errors import UnavailableError
from lakedock.warehouse.export import LAYER_KEY, write_export
from tests.support.ledgers import files_in


def stream(batches):
    sent = {"table": "abc", "snapshot": 1, "rows": 200}
    batch = pa.record_batch({"n": range(100)}, metadata={LAYER_KEY: json.dumps(sent)})
    sink = io.BytesIO()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        for _ in range(batches):
            writer.write(batch)
    return sink.getvalue()


CUTS = {"at the start": b"", "inside a batch": stream(2)[:-100], "between batches": stream(1)[:-8]}


@pytest.mark.parametrize("cut", CUTS.values(), ids=list(CUTS))
def test_broken_download_leaves_the_earlier_export(tmp_path, cut):
    def export(gold):
        def open_layer(layer):
            return nullcontext(io.BytesIO(gold if layer == "gold" else stream(2)))

        write_export({"view": "abc"}, open_layer, tmp_path / "out")

    export(stream(2))
    before = {path: (tmp_path / path).read_bytes() for path in files_in(tmp_path)}
    with pytest.raises(UnavailableError, match="gold broke off"):
        export(cut)
    assert {path: (tmp_path / path).read_bytes() for path in files_in(tmp_path)} == before
