import shutil

import pyarrow as pa

from lakedock.names import Layer
from lakedock.storage.catalog import catalog, prepare_catalog
from tests.support.site import Html


def test_the_list_shows_the_rows_of_gold_as_it_changes(site, tmp_path):
    folder, browser = site.folder(), site.admin.browser()
    site.upload(folder, status="processed", loaded=True, rows_silver=14)

    def files_and_rows():
        text = Html(browser.get(f"/?vendor={folder.vendor}")).text
        return text.partition(" Never")[0].split()[-2:]

    assert files_and_rows() == ["1", "0"]
    prepare_catalog()
    rows, name = pa.table({"a": range(8)}), (str(Layer.GOLD), folder.table)
    gold = catalog().create_table(name, rows.schema, location=f"file://{tmp_path}/gold")
    try:
        gold.append(rows)
        assert files_and_rows() == ["1", "8"]
        gold.overwrite(rows[:3])
        assert files_and_rows() == ["1", "3"]
        gold.append(rows)
        shutil.rmtree(tmp_path / "gold")
        assert files_and_rows() == ["1", "Unknown"]
    finally:
        catalog().drop_table(name)
