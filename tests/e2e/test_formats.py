"""Back offices' exports of one table, sent with the command, give one gold."""

import json
from datetime import date

from tests.support import exports
from tests.support.dispatching import jobs_in_process

HEADER = ["id", "item", "day"]
ITEMS = ["Болт стальной", "Бумага офисная", "Коробка", "Поддон"]


@jobs_in_process()
def test_exports_in_any_format_join_one_table(stack, admin, tmp_path):
    rows = [[n, item, date(2024, 1, 13 + n)] for n, item in enumerate(ITEMS)]
    records = [dict(zip(HEADER, rows[2], strict=True))]
    aligned = "".join(f"{id:<4}{item:16}{day}\r\n" for id, item, day in [HEADER, *rows])
    files = {
        "page.xls": exports.as_mhtml([HEADER, rows[0]]),
        "book.xlsb": exports.as_xlsb([HEADER, rows[1]]),
        "answer.json": json.dumps({"data": records}, default=str).encode(),
        "report.prn": aligned.encode("cp1251"),
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    folder = admin.make_folder()

    stack.run("upload", folder.path, *files, "--wait", cwd=tmp_path)

    gold = admin.sql(f"SELECT * FROM gold.{folder.table} ORDER BY id")
    assert gold == [[id, item, str(day)] for id, item, day in rows]
