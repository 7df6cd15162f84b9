import pytest

from tests.support.site import Browser, refusal

BODIES = {
    "NUL": b'{"code": "abc", "name": "a\\u0000"}',
    "NUL in a key": b'{"\\u0000": 1}',
    "half a surrogate pair": b'{"code": "abc", "name": "\\ud800"}',
    "not UTF-8": b'{"code": "abc", "name": "\xff"}',
    "not JSON": b"code=abc",
    "empty": b"",
    "a list": b"[]",
    "JSON in a string": b'"{\\"code\\": \\"abc\\", \\"name\\": \\"\\\\u0000\\"}"',
    "deep": b'{"name": ' + b"[" * 100_000,
    "a huge number": b'{"code": ' + b"9" * 5000 + b"}",
    "a wrong type": b'{"code": 123, "name": null}',
}


@pytest.mark.parametrize("body", BODIES.values(), ids=list(BODIES))
def test_a_bad_body_is_invalid(site, body):
    response = site.admin.api.post("/api/vendors", data=body, content_type="application/json")
    assert response.status_code == 422
    assert response.json["error"].keys() == {"code", "message"}


ADDRESSES = {
    "/api/folders/a%00/b/c": (404, "not_found"),
    "/api/folders/%ff/b/c": (404, "not_found"),
    "/api/files/not-an-id": (404, "not_found"),
    "/api/nothing": (404, "not_found"),
    "/api/vendors?q=%00": (422, "invalid"),
    "/api/vendors?limit=0": (422, "invalid"),
    "/api/query/00000000-0000-0000-0000-000000000000": (405, "method_not_allowed"),
}


@pytest.mark.parametrize(("url", "expected"), ADDRESSES.items(), ids=list(ADDRESSES))
def test_a_bad_address_gets_the_usual_error(site, url, expected):
    assert refusal(site.admin.api.get(url)) == expected


@pytest.mark.parametrize("environ", [{}, {"CONTENT_LENGTH": "", "wsgi.input_terminated": True}])
def test_a_huge_body_is_too_large_with_or_without_a_declared_length(site, environ):
    body = b"model: {}\n" + b"#" * 3 * 1024**2
    url = f"{site.folder().url}/contract"
    response = site.admin.api.put(url, data=body, environ_overrides=environ)
    assert refusal(response) == (413, "too_large")


@pytest.mark.parametrize("header", ["Bearer", "Bearer é", "Bearer a=b", "Basic !", "Digest"])
def test_a_malformed_authorization_is_not_signed_in(site, header):
    response = site.app.test_client().get("/api/me", headers={"Authorization": header})
    assert refusal(response) == (401, "not_signed_in")


def test_a_nul_in_a_form_is_refused(site):
    assert Browser(site.app).sign_in("a\0@example.com", "x").status_code == 422
