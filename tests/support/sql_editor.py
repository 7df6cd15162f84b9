"""The SQL editor in a browser. Its input holds only the line at the cursor, so `fill` would add."""


def write_sql(page, sql):
    page.locator(".sql-editor").wait_for()
    page.get_by_label("SQL", exact=True).press("ControlOrMeta+a")
    page.keyboard.press("Delete")
    page.keyboard.insert_text(sql)


def sql_of(page):
    return page.locator("textarea[name=sql]").input_value()
