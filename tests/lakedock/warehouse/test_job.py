import pytest

from lakedock.warehouse import load_job
from lakedock.warehouse.job import JobError
from tests.support.ledgers import EXAMPLE_JOB


def load(tmp_path, text):
    (tmp_path / "job.yaml").write_text(text)
    return load_job(tmp_path / "job.yaml")


def test_scalars_keep_their_spelling(tmp_path):
    job = load(
        tmp_path,
        "{job_id: 2026-03-01, spec_name: 'null', spec_fingerprint: 0012, model: 1.10,"
        " embedding_model: null, nodes: {7: {no: bool, tags: [text]}}}",
    )
    assert (job.job_id, job.spec_name, job.spec_fingerprint) == ("2026-03-01", "null", "0012")
    assert (job.model, job.embedding_model, job.rollup) == ("1.10", None, None)
    assert job.nodes == {"7": {"no": "bool", "tags": ["text"]}}


def test_a_record_can_take_the_fields_of_another(tmp_path):
    nodes = "{a: &a {x: text, y: text}, b: {<<: *a, y: number}}"
    job = load(
        tmp_path, f"{{job_id: j, spec_name: s, spec_fingerprint: f, model: m, nodes: {nodes}}}"
    )
    assert job.nodes["b"] == {"x": "text", "y": "number"}


FAULTS = {
    "merging no record": ("json", "{<<: text}", "<< takes"),
    "misspelt key": ("rollup:", "rolup:", "Did you mean rollup"),
    "misspelt type": ("pages: number", "pages: numbr", "nodes.extract.pages .* mean number"),
    "missing key": ("model: small-1", "", "model is missing"),
    "unknown rollup": ("rollup: summary", "rollup: total", "total is not under nodes"),
    "list of two types": ("json", "[text, bool]", "one type"),
    "repeated node": ("classify", "extract", "Line 7 repeats"),
    "endless type": ("json", "&a [*a]", "not valid YAML"),
    "not YAML": ("json", "{", "not valid YAML at line"),
    "empty": (EXAMPLE_JOB, "", "must hold keys"),
}


@pytest.mark.parametrize(("right", "wrong", "message"), FAULTS.values(), ids=list(FAULTS))
def test_fault_is_explained(tmp_path, right, wrong, message):
    with pytest.raises(JobError, match=message):
        load(tmp_path, EXAMPLE_JOB.replace(right, wrong))
