import random

import pytest

from lakedock.errors import FileError
from tests.support.reading import read

# Each case is the text, and its header and rows with | between cells.
REPORTS = {
    "names and dates with spaces": (
        """\
CUSTOMER NAME   POSTED ON         AMOUNT DUE
Ada Lee         15 Jan 2024         1,234.50
Bo Ng           16 Jan 2024             7.25
Cy van Dam      17 Jan 2024           130.75
""",
        "CUSTOMER NAME|POSTED ON|AMOUNT DUE\nAda Lee|15 Jan 2024|1,234.50\n"
        "Bo Ng|16 Jan 2024|7.25\nCy van Dam|17 Jan 2024|130.75",
    ),
    "decimal commas": (
        "REF   BETRAG\nA-1    12,50\nA-2     7,25\nA-3   130,75\n",
        "REF|BETRAG\nA-1|12,50\nA-2|7,25\nA-3|130,75",
    ),
    "a comma in every name": (
        "ID  NAME        QTY\n1   Lee, Ada      5\n2   Ng, Bo       12\n3   Dam, Cy       7\n",
        "ID|NAME|QTY\n1|Lee, Ada|5\n2|Ng, Bo|12\n3|Dam, Cy|7",
    ),
    "columns that are mostly empty": (
        """\
DATE        TEXT             DEBIT    CREDIT   BALANCE
2024-01-15  Rent            500.00             1500.00
2024-01-16  Salary                   2000.00   3500.00
2024-01-17  Corner shop      12.50             3487.50
2024-01-18  Bus               2.50             3485.00
""",
        "DATE|TEXT|DEBIT|CREDIT|BALANCE\n2024-01-15|Rent|500.00||1500.00\n"
        "2024-01-16|Salary||2000.00|3500.00\n2024-01-17|Corner shop|12.50||3487.50\n"
        "2024-01-18|Bus|2.50||3485.00",
    ),
    "names left of their numbers": (
        "REF   QTY         PRICE\nA-1         5            2.5\nA-2        12            3.5\n",
        "REF|QTY|PRICE\nA-1|5|2.5\nA-2|12|3.5",
    ),
    "one space between some columns": (
        "  ID NAME     DAY        QTY\n"
        "   1 Ada Lee  2024-01-15   5\n  12 Bo       2024-01-16  12\n",
        "ID|NAME|DAY|QTY\n1|Ada Lee|2024-01-15|5\n12|Bo|2024-01-16|12",
    ),
    "title and note": (
        """\
ACME LTD, SALES LEDGER FOR JANUARY          PAGE 1
Run:    2024-01-31

REF     BOOKED        AMOUNT   PAYER
A-1     2024-01-15     12.50   Ada
A-2     2024-01-16      7.25   Bo
A-3     2024-01-17    130.75   Cy

Source: the ledger, as it was at the end of the day
""",
        "REF|BOOKED|AMOUNT|PAYER\nA-1|2024-01-15|12.50|Ada\nA-2|2024-01-16|7.25|Bo\n"
        "A-3|2024-01-17|130.75|Cy",
    ),
    "underlined by a database tool": (
        """\
id          full name  day
----------- ---------- ----------
          1 Ada  Lee   2024-01-15
         12 Bartholome 2024-01-16
  123456789 Cy van Dam 2024-01-17

(3 rows affected)
""",
        "id|full name|day\n1|Ada  Lee|2024-01-15\n12|Bartholome|2024-01-16\n"
        "123456789|Cy van Dam|2024-01-17",
    ),
    "only some columns underlined": (
        "REF     BOOKED        AMOUNT\nA-1     2024-01-15     12.50\nA-2     2024-01-16      7.25\n"
        "        ----------   -------\nTotal                  19.75\n",
        "REF|BOOKED|AMOUNT\nA-1|2024-01-15|12.50\nA-2|2024-01-16|7.25",
    ),
    "a row that fills its columns": (
        "Name          Length Mode\n----          ------ ----\nalpha.txt       1200 a---\n"
        "beta two.txt 1234567 a---\nc.txt              3 d---\n",
        "Name|Length|Mode\nalpha.txt|1200|a---\nbeta two.txt|1234567|a---\nc.txt|3|d---",
    ),
    "drawn as a box": (
        "+----+-----+\n| id | qty |\n+----+-----+\n|  1 |   5 |\n|  2 |  12 |\n+----+-----+\n",
        " id | qty \n  1 |   5 \n  2 |  12 ",
    ),
    "a title right above two columns": (
        "Sales in May\nREF    AMOUNT\nA-1     12.50\nA-2      7.25\n",
        "REF|AMOUNT\nA-1|12.50\nA-2|7.25",
    ),
    "one row": ("REF    AMOUNT\nA-1     12.50\n", "REF|AMOUNT\nA-1|12.50"),
    "wide characters": (
        "商品名          数量  単価\nポンプ部品         3   120\nPump              12    80\n",
        "商品名|数量|単価\nポンプ部品|3|120\nPump|12|80",
    ),
    "padded cells between separators": (
        "ref  ;  qty\nA-1  ;    5\nA-2  ;   12\n",
        "ref  |  qty\nA-1  |    5\nA-2  |   12",
    ),
    "one column with gaps": (
        "name\nAda  Lee\nBob  Ng\nCyd  Dam\n",
        "name\nAda  Lee\nBob  Ng\nCyd  Dam",
    ),
}


@pytest.mark.parametrize(("text", "table"), REPORTS.values(), ids=list(REPORTS))
@pytest.mark.parametrize("name", ["a.txt", "a.prn"])
def test_aligned_columns_are_found(text, table, name):
    result = read(text, name)
    assert "\n".join(map("|".join, [result.headers, *result.bronze])) == table
    assert not result.damaged


def test_random_aligned_tables_come_back_exactly():
    for seed in range(150):
        rng = random.Random(seed)
        words = ["Ada", "Bo", "van Dam", "Corner shop", "Lee, Ada", "Ltd", "North West"]
        makers = [
            lambda rng=rng, words=words: " ".join(rng.sample(words, rng.randint(1, 2))),
            lambda rng=rng: f"{rng.random() * 10 ** rng.randint(1, 6):,.2f}",
            lambda rng=rng: f"2024-01-{rng.randint(10, 28)} 08:30",
            lambda rng=rng: str(rng.randrange(10 ** rng.randint(1, 5))),
        ]
        columns = [makers[3], *rng.choices(makers, k=rng.randint(1, 6))]
        names = ["ID", "Net amount", "Qty", "Posted on", "Name of the payer", "Note", "Code"]
        table = [rng.sample(names, len(columns))]
        table += [[make() for make in columns] for _ in range(rng.randint(2, 40))]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        pads = [str.rjust if make in makers[1::2] else str.ljust for make in columns]
        gap = " " * rng.randint(2, 4)
        lines = (
            gap.join(p(c, w) for p, c, w in zip(pads, row, widths, strict=True)) for row in table
        )
        result = read("\r\n".join(lines), "report.lst")
        assert [result.headers, *result.bronze] == table, seed


def test_late_value_may_reach_into_a_gap_but_not_across_it():
    text = "NAME          QTY\n" + "Ada             5\n" * 1200
    result = read(f"{text}Ada van Dam  1200\nBartholomew-Jones5\nBo              7\n", "a.txt")
    assert result.bronze[-2:] == [["Ada van Dam", "1200"], ["Bo", "7"]]
    assert list(result.damaged | result.not_data) == [1203]


@pytest.mark.parametrize(
    "name", ["Northern Railway", "Northern Rail Holdings", "Bank of the west country"]
)
@pytest.mark.parametrize("at", [4, 12])
def test_value_that_pushes_the_others_along_damages_its_row(name, at):
    rows = [[f"Cust {n}", "York", f"{n * 71.3:.2f}"] for n in range(12)]
    sent = [["Customer", "City", "Amount"], *rows[:at], [name, "Hull", "55.10"], *rows[at:]]
    result = read("".join(f"{a:15} {b:11} {c:>6}\n" for a, b, c in sent), "a.txt")
    assert (result.bronze, list(result.damaged)) == (rows, [at + 2])


def test_value_that_just_fills_its_column_is_read():
    rows = [[name, "York", "5.10"] for name in ("Ada", "Bo", "Northern Rail 1", "Cy", "Di")]
    text = "".join(f"{a:15} {b:11} {c:>6}\n" for a, b, c in [["Name", "City", "Amount"], *rows])
    assert read(text, "a.txt").bronze == rows


PACKED = (
    "0001ADA LEE   202401150001250\n0002BARTHOLOME202401160000725\n0003CY        202401170013075\n"
)


@pytest.mark.parametrize("text", [PACKED, PACKED.replace(" ", "X")])
def test_fields_with_no_gaps_need_their_widths(text):
    with pytest.raises(FileError, match="fixed-width") as caught:
        read(text, "a.dat")
    assert caught.value.code == "widths"


def test_widths_cut_every_line_and_surplus_text_damages_its_row():
    result = read(PACKED.replace("0725", "07250"), "a.dat", widths=[4, 10, 8, 7], header_row=0)
    assert result.bronze == [
        ["0001", "ADA LEE", "20240115", "0001250"],
        ["0003", "CY", "20240117", "0013075"],
    ]
    assert list(result.damaged) == [2]


def test_separator_setting_keeps_aligned_text_as_one_column():
    assert len(read("REF    AMOUNT\nA-1     12.50\n", delimiter="tab").names) == 1
