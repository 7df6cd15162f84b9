import pytest

from tests.support.browser import chromium, click, fill


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser, stack):
    """Opens a fresh browser, signed in as `user`. The test fails on any console error."""
    errors, contexts = [], []

    def note(message):
        if message.type == "error":
            errors.append(message.text)

    def open_page(user=None, expected_errors=(), **options):
        contexts.append(context := browser.new_context(base_url=stack.url, **options))
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.on("console", lambda m: any(e in m.text for e in expected_errors) or note(m))
        page.on("pageerror", lambda error: errors.append(str(error)))
        if user:
            page.goto("/")
            fill(page, Email_address=user["email"], Password=user["password"])
            click(page, "Sign in")
            page.get_by_role("button", name="Sign out").wait_for()
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []
