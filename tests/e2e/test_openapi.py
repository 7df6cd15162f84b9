"""The served document covers every API route, and no request made from it is a server error."""

import re

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.support.pipeline import settings_with
from tests.support.site import Site

CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]
EXAMPLES = settings(
    max_examples=8,
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)


@pytest.fixture(scope="module")
def site(registry, tmp_path_factory):
    """On a registry of its own, so that what is made up here starts no work."""
    with settings_with(LAKEDOCK_RAW_URL=f"file://{tmp_path_factory.mktemp('raw')}"):
        yield Site()


@pytest.fixture(scope="module")
def schema(site):
    return schemathesis.openapi.from_wsgi("/api/openapi.json", site.app)


def test_the_document_is_valid_and_covers_every_api_route(site, schema):
    served = {
        (method.lower(), re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", rule.rule))
        for rule in site.app.url_map.iter_rules()
        for method in rule.methods - {"HEAD", "OPTIONS"}
        if rule.rule.startswith(("/api/", "/healthz", "/metrics"))
    }
    paths = schema.raw_schema["paths"]
    described = {(method, path) for path, operations in paths.items() for method in operations}

    schema.validate()
    assert described == served - {("get", "/api/openapi.json")}
    assert all(paths[path][method].get("summary") for method, path in described)


def test_schemathesis_finds_no_server_error(site, schema, subtests):
    folder, user = site.folder(), site.person("analyst")
    file = site.upload(folder, status="failed")
    real = {"vendor": folder.vendor, "project": folder.project, "folder": folder.code}
    headers = {"Authorization": f"Bearer {site.admin.token}"}

    for operation in (result.ok() for result in schema.get_all_operations()):
        if operation.path == "/healthz":  # Its 503 is an answer, and is tested by itself.
            continue
        known = real | {"id": user.id if "/users/" in operation.path else file["id"]}
        if re.fullmatch(r"DELETE .*\{(vendor|project|folder)\}", operation.label):
            known["vendor"] = site.folder().vendor  # The later operations still need the first.
        with subtests.test(operation.label):
            fuzz(operation, known, headers)


def fuzz(operation, known, headers):
    modes = [GenerationMode.POSITIVE]
    if operation.body or operation.query:
        modes.append(GenerationMode.NEGATIVE)

    @EXAMPLES
    @given(st.one_of([operation.as_strategy(generation_mode=m) for m in modes]), st.integers(0, 3))
    def check(case, choice):
        if choice != 3 and case.path_parameters:  # Made-up ones would only ever reach a 404.
            case.path_parameters = {k: known.get(k, v) for k, v in case.path_parameters.items()}
        case.call_and_validate(headers=headers, checks=CHECKS)

    check()
