"""Headers among details, over groups of columns, and in a folder whose columns are known."""

import pytest

from lakedock.errors import FileError
from lakedock.ingest import ingest
from lakedock.readers import ReadingSettings
from lakedock.readers.grid.records import Record
from lakedock.readers.grid.sheet_rank import Rank, rank_sheet
from lakedock.schema import History
from tests.support.reading import read

DETAILS = {
    "pairs of pairs": "Account,12345678,Sort code,11-22-33\nName,Acme Ltd,Currency,EUR\n",
    "a statement's": "Account name,Acme\nFrom,2024-01-01\nTo,2024-01-31\nOpening balance,100.25\n",
    "names over values": "Account,Currency,From,To\n123,EUR,2024-01-01,2024-01-31\n\n",
    "ragged": "Station,Oxford,,\nLat,51.7,Lon,-1.2\nElevation,63,m,\n\n",
    "only words": "Report,Sales,Region,North,Owner,Ann\nRun,Monday,By,Bob,Page,One\n\n",
    "as narrow": "Dataset,Stock\nUnit,tonnes\nSource,Survey\n\n",
    "a title and a page": "Open items,,Page 1 of 2\n\n",
}
TABLES = [
    "shop,sales\nLeeds,5\nCork,7\nBath,4\n",
    "date,amount\n2024-01-05,5.50\n2024-01-06,6.25\n2024-01-09,1.00\n",
    "ref,booked,amount\nA-1,2024-01-15,12.5\nA-2,2024-01-16,7.25\nA-3,2024-01-17,130.75\n",
]


@pytest.mark.parametrize("table", TABLES, ids=["names", "dates", "three columns"])
@pytest.mark.parametrize("details", DETAILS.values(), ids=list(DETAILS))
def test_details_above_a_narrow_header_are_skipped(details, table):
    result, plain = read(details + table), read(table)
    assert (result.names, result.silver) == (plain.names, plain.silver)


GROUPS = {
    ",Sales,,Costs,\nshop,2022,2023,2022,2023": "sales_2022 sales_2023 costs_2022 costs_2023",
    "shop,Sales,,Costs,\n,2010,2023,2010,2023": "sales_2010 sales_2023 costs_2010 costs_2023",
    ",Sales,,,Costs\nshop,2021,2022,2023,2023": "sales_2021 sales_2022 sales_2023 costs_2023",
    "shop,2022,,2023,\n,men,women,men,women": "2022_men 2022_women 2023_men 2023_women",
    "shop,In,,Out,\n,Net,Tax,Net,Tax\n,kg,kg,kg,kg": "in_net_kg in_tax_kg out_net_kg out_tax_kg",
    ",In,,Out,\n,2022,2023,2022,2023\nshop,t,t,t,t": "in_2022_t in_2023_t out_2022_t out_2023_t",
}


@pytest.mark.parametrize(("header", "names"), GROUPS.items())
def test_repeated_lower_names_take_their_groups(header, names):
    result = read(f"{header}\nLeeds,1,2,3,4\nCork,5,7,9,8\nBath,2,4,4,1\n")
    assert (result.names, len(result.bronze)) == (["shop", *names.split()], 3)


def test_sparse_top_line_names_groups_of_groups():
    top, middle, low = ",Apples,,,,Pears,,,", ",Kg,,Boxes,,Kg,,Boxes,", "area" + ",Now,Then" * 4
    result = read(f"Harvest\n{top}\n{middle}\n{low}\nLeeds,1,2,3,4,5,6,7,8\n")
    assert result.names[3:6] == ["apples_boxes_now", "apples_boxes_then", "pears_kg_now"]


RECORDS = "H|ACME|20240118|001\nD|A-1|2024-01-15|12.5\nD|A-2|2024-01-16|7.25\nT|2||19.75\n"


def test_header_record_is_no_row_of_names_and_the_columns_can_be_named():
    with pytest.raises(FileError, match="no header"):
        read(RECORDS)
    result = read(RECORDS, column_names=["Type", "Ref", "Booked on", "Amount"])
    assert (result.names, result.row_ids) == (["type", "ref", "booked_on", "amount"], [2, 3])
    with pytest.raises(FileError, match="4 columns, but 2 are named"):
        read(RECORDS, column_names=["a", "b"])


def in_folder(tmp_path, first, text):
    (tmp_path / "next.csv").write_text(text)
    history = History([read(first).profile])
    with ingest(tmp_path / "next.csv", "next.csv", ReadingSettings(), None, history) as table:
        rows = [row["_ROW_ID"] for batch in table.batches() for row in batch.to_pylist()]
        return [column.name for column in table.profile().columns], rows


WORDS = "name,city,team\nAda,Leeds,red\nBo,Cork,blue\n"
LATER = {
    "a title as wide as the table": ("Staff,May,final\nname,city,team\nCy,Ghent,red\n", [3]),
    "words and no header": ("Cy,Ghent,red\nDi,Bath,red\nEd,Ayr,blue\n", [1, 2, 3]),
    "figures and no header": ("Cy,Ghent,5\nDi,Bath,6\n", [1, 2]),
}


@pytest.mark.parametrize(("text", "rows"), LATER.values(), ids=list(LATER))
def test_later_file_is_judged_by_the_folders_columns(tmp_path, text, rows):
    assert in_folder(tmp_path, WORDS, text) == (["name", "city", "team"], rows)


def test_first_row_that_may_be_names_or_words_is_asked_about(tmp_path):
    with pytest.raises(FileError, match="no header"):
        in_folder(tmp_path, WORDS, "Cy,Ghent,green\nDina,Bath,red\nEd,Ayr,blue\n")


def test_other_names_stay_a_header(tmp_path):
    text = "nom,ville,club\nCy,Ghent,red\nDi,Bath,red\n"
    assert in_folder(tmp_path, WORDS, text) == (["nom", "ville", "club"], [2, 3])


SHEETS = {
    "sheets by name": ("Sheet,Subject,Updated\nPrices,By month,May\nWages,By trade,May", Rank.LIST),
    "numbered tables": ("No,Title,Page\nTable 1,Prices,2\nTable 2,Wages,3", Rank.LIST),
    "figures by sheet": ("Subject,Min,Max\nPrices,1,2\nWages,3,4", Rank.TABLE),
    "words": ("name,city,team\nAda,Leeds,red\nBo,Cork,blue", Rank.TABLE),
}


@pytest.mark.parametrize(("text", "rank"), SHEETS.values(), ids=list(SHEETS))
def test_index_of_the_other_sheets_ranks_below_a_table(text, rank):
    records = [Record(n, line.split(",")) for n, line in enumerate(text.split("\n"), 1)]
    assert rank_sheet("Start", records, ["Start", "Prices", "Wages"]) is rank
