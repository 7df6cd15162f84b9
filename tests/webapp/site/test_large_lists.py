import pytest
from sqlalchemy import event, text

from lakedock.registry.db import engine, transaction
from tests.support.site import Html, page_url

PROFILE = """{"format": "csv", "records": 4, "set_aside": 0,
    "columns": [{"name": "a", "header": "a", "blanks": 1}]}"""
SCHEMA = """{"columns": [{"key": "a", "name": "a", "header": "a", "type": "string",
    "rule_type": "string", "comment": "a"}]}"""

MORE_FILES = """
    INSERT INTO files (id, folder_id, name, key, size, sha256, uploaded_by, status, loaded, profile,
        notices, rows_read, rows_silver, rows_duplicate, rows_rejected)
    SELECT gen_random_uuid(), folders.id, 'part-' || n || '.csv', '', 1, '', 'a@example.com',
        'processed', true, CAST(:profile AS jsonb), '[]', 4, 4, 0, 0
    FROM folders, generate_series(1, :count) n WHERE folders.code = :code"""
MORE_FOLDERS = """
    WITH v AS (INSERT INTO vendors (id, code, name)
        SELECT gen_random_uuid(), 'vendor_' || n, 'V' FROM generate_series(1, 1000) n RETURNING id),
    p AS (INSERT INTO projects (id, vendor_id, code, name)
        SELECT gen_random_uuid(), id, 'main', 'P' FROM v RETURNING id)
    INSERT INTO folders (id, project_id, code, name, reading, silver_is_stale, schema)
    SELECT gen_random_uuid(), id, 'small', 'F', '{}', false, CAST(:schema AS jsonb) FROM p"""


def run(statement, **values):
    with transaction() as session:
        session.execute(text(statement), values)


def queries_for(browser, url):
    seen = []

    def note(connection, cursor, statement, *_):
        seen.append(statement)

    event.listen(engine(), "before_cursor_execute", note)
    try:
        assert browser.get(url).status_code == 200
    finally:
        event.remove(engine(), "before_cursor_execute", note)
    return len(seen)


@pytest.fixture(scope="module")
def grown(site):
    """A folder, and the queries that each page took before and after the registry grew."""
    folder, browser = site.folder(code="large"), site.admin.browser()
    run("UPDATE folders SET schema = CAST(:schema AS jsonb)", schema=SCHEMA)
    run(MORE_FILES, profile=PROFILE, count=1, code="large")
    urls = [page_url(folder), page_url(folder, "files"), f"{folder.url}/files"]
    urls += ["/", "/?q=a", "/sql", "/folders/new", "/admin/files", "/admin/vendors"]
    urls += [f"/admin/people/{site.admin.id}", "/api/folders", "/api/projects"]
    before = {url: queries_for(browser, url) for url in urls}
    run(MORE_FILES, profile=PROFILE, count=9999, code="large")
    run(MORE_FOLDERS, schema=SCHEMA)
    run(MORE_FILES, profile=PROFILE, count=1, code="small")
    run("ANALYZE")
    return folder, browser, before, {url: queries_for(browser, url) for url in urls}


def test_pages_take_as_many_queries_for_10000_files_and_1000_folders_as_for_one(grown):
    *_, before, after = grown
    assert after == before
    assert max(after.values()) <= 12


def test_the_files_are_paged_and_searchable(grown):
    folder, browser, *_ = grown
    first = Html(browser.get(page_url(folder, "files")))
    [following] = [link["href"] for link in first.all("a") if link.get("rel") == "next"]
    second = Html(browser.get(following))
    found = Html(browser.get(page_url(folder, "files"), query_string={"q": "part-4321."}))

    def files(page):
        return {row["id"] for row in page.all("tr") if "id" in row}

    assert len(files(first)) == len(files(second)) == 50
    assert not files(first) & files(second)
    assert len(files(found)) == 1


def test_the_share_of_blanks_counts_every_file(grown):
    folder, browser, *_ = grown
    page = Html(browser.get(page_url(folder)))
    assert "25%" in page.text
    assert "10,000" in page.text
