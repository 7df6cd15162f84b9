"""Rows that are not data. A line that starts with ! is one, and all others are data."""

import pytest

from lakedock.readers import ReadingSettings, open_table
from lakedock.readers.grid.row_rules import rule_for_rows_like
from lakedock.readers.rows import Row
from tests.support.reading import read

NOT_DATA = {
    "subtotals": """region,store,sales
        North,Leeds,100.5
        North,York,200.25
        !North Total,,300.75
        South,Bath,50.5
        South,Hove,70.25
        !South Total,,120.75
        !Grand Total,,421.5""",
    "subtotals in a language with no known word": """svæði;búð;sala
        Norður;Akureyri;1.100,50
        Norður;Húsavík;200,25
        !Samtals Norður;;1.300,75
        Suður;Selfoss;50,50
        Suður;Vík;70,25
        !Samtals Suður;;120,75
        !Alls;;1.421,50""",
    "small sums that recur": """ardal,siop,nifer
        Gogledd,Bangor,5
        Gogledd,Conwy,7
        !Cyfanswm,,12
        De,Barri,9
        De,Penarth,4
        De,Caerdydd,3
        !Cyfanswm,,16""",
    "a first group of one row": """ardal,siop,swm
        Gogledd,Bangor,55.20
        !Cyfanswm,,55.20
        De,Barri,19.15
        De,Penarth,41.10
        !Cyfanswm,,60.25""",
    "a group of one row with no subtotal": """region,store,sales
        East,Ely,7
        North,Leeds,100
        North,York,200
        !Total North,,300
        !Total,,307""",
    "two columns and an unknown word": """liður,upphæð
        Leiga,120.50
        Rafmagn,80.25
        Vatn,30.10
        !Samtals,230.85""",
    "two columns and a known word": "name,qty\nAda,5\nBo,7\nCy,9\n!Total,21",
    "no label": "id,name,paid\n1,Ada,10.25\n2,Bo,7.5\n3,Cy,1\n!,,18.75",
    "nested": """land,ort,laden,umsatz
        DE,Köln,A,10.10
        DE,Köln,B,20.25
        !DE,Köln Ergebnis,,30.35
        DE,Bonn,C,5.15
        DE,Bonn,D,6.30
        !DE,Bonn Ergebnis,,11.45
        !DE Ergebnis,,,41.80
        AT,Wien,E,1.05
        AT,Wien,F,2.70
        !AT,Wien Ergebnis,,3.75
        !AT Ergebnis,,,3.75
        !Gesamtergebnis,,,45.55""",
    "rounded": "area,men,women\nLeeds,1204,1311\nCork,877,902\nBath,455,470\n!Land,2537,2682",
    "with an average and a count": """ref,qty,price,amount
        A-1,2,10.00,20.00
        A-2,1,15.50,15.50
        A-3,4,2.25,9.00
        !Total (3 records),7,9.25,44.50""",
    "money": """invoice,day,amount
        INV-1,2024-01-05,"$1,250.40"
        INV-2,2024-01-06,($75.25)
        INV-3,2024-01-07,$8.00
        !Balance,,"$1,183.15\"""",
    "Japanese": "店,品,額\n東京,机,100\n東京,椅子,200\n!東京 小計,,300\n大阪,机,50\n!合計,,350",
    "at the top": "area,men,women\n!Total,9,12\nLeeds,1,2\nCork,3,4\nBath,5,6",
    "a country at the top": "area,people\n!Wales,31075\nNorth,6881\nMid,2054\nSouth,22140",
    "above each group": """region,store,sales
        !North,,300.75
        North,Leeds,100.5
        North,York,200.25
        !South,,120.75
        South,Bath,50.5
        South,Hove,70.25""",
    "a pivot table": """Row Labels,Sum of Sales
        !North,300
        Leeds,100
        York,200
        !East,15
        Ely,15
        !South,120
        Bath,50
        Hove,70
        !Grand Total,435""",
    "quarters among months": """period,sales
        Jan,101.5
        Feb,202.25
        Mar,99.1
        !Q1,402.85
        Apr,55.5
        May,66.25
        Jun,77.1
        !Q2,198.85
        !Year,601.7""",
    "entries that cancel out": "text,amount\nRent,100.25\nPay,-90.25\nGas,-10\n!Total,0.00",
    "an unknown trailer": "ref|qty|amount\nA-1|4|12.50\nA-2|9|7.25\nA-3|1|1.00\n!ENDE|3|20.75",
    "headings in capitals": "item,n\n!FRUIT,\nApple,1\nPear,3\n!VEG,\nKale,5\nLeek,7",
    "headings in their own column": "group,item,n\n!Fruit,,\n,Fig,1\n,Pear,3\n!Veg,,\n,Kale,5",
    "first in each year": """year,sex,people
        !2022,Total,11
        2022,Men,5
        2022,Women,6
        !2023,Total,15
        2023,Men,7
        2023,Women,8""",
    "across two keys": """area,sex,people
        Leeds,Men,15
        Leeds,Women,26
        !Leeds,Total,41
        Cork,Men,17
        Cork,Women,38
        !Cork,Total,55
        !Total,Men,32
        !Total,Women,64
        !Total,Total,96""",
    "carried forward": """day,text,amount
        2024-01-01,Rent,500.10
        2024-01-02,Fuel,61.05
        !,Carried forward,561.15
        !day,text,amount
        !,Brought forward,561.15
        2024-01-03,Food,20.20
        2024-01-04,Tolls,3.20""",
    "a sum that is wrong": "name,city,qty\nAda,Leeds,5\nBo,Cork,6\n!Total,,14",
    "a trailer": "ref|qty|amount\nA-1|4|12.50\nA-2|9|7.25\n!TRL|2|19.75",
    "a short trailer": "ref|day|amount\nA-1|2024-01-05|12.50\nA-2|2024-01-06|7.25\n!EOF|000002",
    "a trailer among names": "name,qty,paid\nAda,4,12.50\nBo,9,7.25\n!TRAILER,2,1975",
    "record types": """type|ref|day|amount
        !BH|1|20240118|
        D|A-1|2024-01-15|12.5
        D|A-2|2024-01-16|7.25
        !BT|2||19.75
        !BH|2|20240119|
        D|A-3|2024-01-17|1.5
        D|A-4|2024-01-17|2.5
        D|A-5|2024-01-17|3.25
        !BT|3||7.25
        !T|5||27.00""",
    "a trailer as wide as typed rows": "type,ref,amt\nD,1001,10.5\nD,1002,20.25\n!T,3,45.75",
    "hours": "name,day,hours\nAl,Mon,7:30\nAl,Tue,8:15\n!Subtotal,,15:45\nBo,Mon,6:00",
    "units": "shop,item,weight\nN,A,10.5 kg\nN,B,20.2 kg\n!Total,,30.7 kg\nS,C,5 kg",
    "yen": "品名,数量,金額\nりんご,3,1200円\nみかん,5,800円\n!計,8,2000円",
    "by currency": "ccy,ref,amt\nEUR,a,10.5\nUSD,b,20.25\nEUR,c,30.1\nUSD,d,5\n!Total EUR,,40.6",
    "who made it": "id,name,amt\n1,A,10.50\n2,B,20.25\n!Generated by,jsmith,2024-01-18",
    "a count": "name,qty\nAda,5\nBo,7\n!Record count,2",
    "headings": """item,kg,price
        !Fruit,,
        Apple,1,2.5
        Pear,3,4.5
        !Vegetables,,
        Kale,5,6.5
        Leek,7,8.5""",
    "headings among numbers": "id,name,qty\n!North\n1,Ada,5\n2,Bo,6\n!South,,\n3,Cy,7",
    "headings and subtotals": """account,debit,credit
        !Assets,,
        Cash,120.50,3.00
        Stock,80.25,4.00
        !Total assets,200.75,7.00
        !Liabilities,,
        Loans,1.00,150.00
        !Total liabilities,1.00,150.00""",
    "a heading with a value": """ref,day,amount
        !Customer:,Acme,
        A-1,2024-01-05,5.5
        A-2,2024-01-06,6.5
        !Customer:,Bolt,
        A-3,2024-01-07,1.5""",
    "rules": "name,qty\nAda,5\n!-----,---\nBo,7\n!==========\nCy,1",
    "page feet": "name,city,qty\nAda,Leeds,5\n!,,Page 1\nBo,Cork,7\nCy,Ghent,1\n!,,Page 2",
    "a note among the rows": """name,city,qty
        Ada,Leeds,5
        !* Figures from here on are provisional,,
        Bo,Cork,7""",
    "footnotes in other columns": """region,code,homes,flats
        West,C1,10,1
        East,C2,20,5
        North,C3,35,3

        !,All figures are unrounded.,,
        !,,Counts include conversions,

        !,Contact: statistics desk,Last update,Nov-23""",
    "series details": """Title,Freight,Ports
        !Unit,points,tonnes
        !Release date,12-01-2024,12-01-2024
        !Notes,,
        2023 Q1,71.25,5
        2023 Q2,72.25,6
        2023 Q3,73.25,8""",
}
DATA = {
    "1, 2, 3": "name,qty\nAda,1\nBo,2\nCy,3",
    "5, 5, 10": "name,city,qty\nAda,Leeds,5\nBo,Cork,5\nCy,,10",
    "5, 5, 10 with no name": "name,qty\nAda,5\nBo,5\n,10",
    "multiples": "sku,qty,amount\nbolt,1,10.25\nnut,2,20.50\npin,3,30.75",
    "round figures": "name,qty\nAda,100\nBo,200\nCy,300\nDi,600",
    "doubling": "name,n\n" + "\n".join(f"{'x' * n},{2 ** max(n - 2, 0)}" for n in range(1, 18)),
    "zeros": "name,city,qty\nAda,Leeds,0\nBo,Cork,0\nCy,Ghent,0\nDi,,0",
    "a repeated amount": "name,city,paid\nAda,Leeds,100.25\nBo,Cork,50\nCy,Ghent,-50\nDi,,100.25",
    "a running balance": """day,text,amount,balance
        2024-01-01,Opening balance,,100.25
        2024-01-02,Pay,100.25,200.50
        2024-01-03,,100.25,300.75
        2024-01-04,Interest,200.50,501.25""",
    "a payment of three invoices": """ref,day,amount
        Invoice,2024-01-01,120.50
        Invoice,2024-01-02,80.25
        Invoice,2024-01-03,30.10
        Payment,2024-01-09,230.85""",
    "a sum with a code": "ref,amount\nA-1,120.50\nA-2,80.25\nA-3,30.10\nA-4,230.85",
    "a sum with an id": "id,name,paid\n1,Ada,120.50\n2,Bo,80.25\n3,Cy,30.10\n4,Di,230.85",
    "a sum with a town": "name,town,paid\nAl,Ely,120.5\nBo,Cork,80.25\nCy,Ayr,30.1\nDi,Rye,230.85",
    "a sum in the middle": "name,paid\nAda,120.50\nBo,80.25\nCy,30.10\nDi,230.85\nEd,4.10",
    "Total Ltd": "firm,city,paid\nAcme,Leeds,120.50\nBolt,Cork,80.25\nTotal Ltd,,200.75",
    "Total Tools": "firm,qty\nAcme,5\nBolt,5\nTotal Tools,10",
    "an oil company": "firm,city,paid\nBP,London,500\nShell,London,700\nTotal,Paris,900",
    "an oil company in two columns": "firm,paid\nBP,500\nEni,400\nShell,700\nTotal,900",
    "an oil company with no town": "firm,city,paid\nBP,Ely,50\nEni,Rome,70\nTotal,,9\nYPF,Lima,3",
    "a kind of loss": "claim,loss,paid\nC-1,Partial,5\nC-2,Partial,5\nC-3,Total,10",
    "rates": "year,sex,rate\n2022,Men,5.5\n2022,Women,6.5\n2022,Total,6.0\n2023,Men,5.0",
    "sizes": "size,price\nSmall,1\nMedium,2\nLarge,3\nSmall,1\nMedium,2\nLarge,3",
    "a trailer for sale": "item,qty,price\nTruck,3,900.50\nVan,5,400.25\nTrailer,20,99.00",
    "a trailer in capitals": "item,qty\nTRUCK,3\nVAN,5\nTRAILER,2",
    "the old lira": "currency,units,rate\nUSD,1,1.1\nJPY,100,0.6\nTRL,1000,0.5",
    "a control group": "group,n,mean\nDrug A,40,1.5\nDrug B,30,2.5\nCONTROL,35,1.1",
    "a last event": "event,secs\nstart,0\nload,3\nEND,9",
    "pairs of equal rows": "name,n\nAda,5\nBo,5\nCy,7\nDi,7\nEd,3\nFlo,1\nGus,2",
    "a journal": """account,side,amount
        Bank,Dr,300.75
        Sales,Cr,100.50
        Tax,Cr,200.25
        Rent,Dr,120.75
        Bank,Cr,50.50
        Cash,Cr,70.25""",
    "a mention of a page": "ref,state,note\nA1,open,ok\nA3,,see page 4\nA5,Continued,\nA4,open,x",
    "a page with no views": "page,views\nPage 1,400\nPage 2,300\nPage 3,\nPage 4,20",
    "tasks": "task,owner,days\nBook room,Al,2\nCall the bank about it,,\nRe: audit,,\nPay,Cy,5",
    "a name after a gap": "name,town,age\nAl Lee,Ely,31\nBo Wu,Ayr,45\n\nCy Fox,,\nDi Ng,Rye,8",
    "measures": "metric,value\nVisitors,1200\nOrders,85\nReturns,4\nTotal sales,15230.50",
    "payouts": "type,amount\nfee,23.1\nfee,54.22\npayout,77.32\nfee,11.1\nfee,4.25\npayout,15.35",
    "a bundle": "item,price\nShampoo,4.99\nConditioner,5.49\nComb,2.25\nGift set,12.73",
    "one chance sum": "name,team,pts\nAl,Red,12\nBo,Blue,15\nCy,Red,8\nDi,,35",
    "a grade": "grade,pupils\nA,5\nB,7\nC,4\nF,9",
    "a type of payment": "type,ref,amount\nD,A-1,5.5\nD,A-2,6.5\nD,A-3,1.5\nT,A-4,9.5",
    "records for sale": "item,colour,qty\nTapes,red,5\nDiscs,blue,7\nRecords,,20",
    "names with no figures": "name,qty,paid\nAda,,\nBo,1,2\nCy,,\nDi,,4\nEd,5,6",
    "lands with no figures": "land,a,b\nAruba,,\nBenin,1,2\nChad,3,5\nFiji,,\nMali,5,6\nPeru,7,9",
    "a name with no figures": "name,qty,paid\nAda,1,2\nJuan de la Cruz,,\nDi,3,4",
    "a page of a site": "page,city,views\nHome,Leeds,5\nPage 2,Cork,7\nAbout,,9",
    "words before codes": "sku,qty\nmisc,4\nother,5\nA-10,1\nA-11,2",
}


def lines_of(text):
    return [line.strip() for line in text.split("\n")]


@pytest.mark.parametrize("text", (NOT_DATA | DATA).values(), ids=list(NOT_DATA | DATA))
def test_only_what_is_not_data_is_set_aside(text):
    lines = lines_of(text)
    result = read("\n".join(line.removeprefix("!") for line in lines) + "\n")
    marked = {row: line[1:] for row, line in enumerate(lines, 1) if line.startswith("!")}
    assert (result.not_data, result.damaged) == (marked, {})
    plain = read("\n".join(line for line in lines if not line.startswith("!")))
    assert (result.types, result.silver) == (plain.types, plain.silver)


PLAIN = "item,qty\nSubway,5\nSub 1,7\nCarried over 12,3\nTotal,15\n"


@pytest.mark.parametrize(
    ("rules", "rows"),
    [([3], [3]), (["sub"], [3]), (["CARRIED  over", 2], [2, 4]), (["Total"], [5])],
)
def test_skip_rows_names_rows_by_number_or_first_words(rules, rows):
    result = read(PLAIN, skip_rows=rules, keep_rows=[5] if 5 not in rows else [])
    assert list(result.not_data) == rows


def test_rule_for_rows_like_one_ignores_digits_and_holds_no_cell():
    rule = rule_for_rows_like("Carried over 7")
    assert "arried" not in rule
    assert list(read(PLAIN, skip_rows=[rule], keep_rows=["total"]).not_data) == [4]


def long_report(rows, every):
    """Amounts with a subtotal in an unknown language after every so many, and a total."""
    lines, part, whole = ["ref,shop,amount"], 0, 0
    for n in range(1, rows + 1):
        cents = n * 7919 % 10_000 + 1
        lines.append(f"A-{n},{'' if n % 9 == 0 else 'Leeds'},{cents / 100:.2f}")
        part, whole = part + cents, whole + cents
        if n % every == 0:
            lines.append(f"Samtals,,{part / 100:.2f}")
            part = 0
    return [*lines, f"Alls,,{whole / 100:.2f}"]


def test_totals_are_found_among_rows_that_are_read_in_bulk():
    lines = long_report(240_000, 80_000)
    lines.insert(100_000, "Customer: Acme,,")
    result = read("\n".join(lines))
    expected = [line for line in lines[1:] if not line.startswith("A-")]
    assert list(result.not_data.values()) == expected
    assert [(each.row, each.agreement) for each in result.profile.controls] == [
        (len(lines), "exact")
    ]


def test_long_plain_file_is_read_in_bulk_but_for_its_ends(tmp_path):
    path = tmp_path / "long.csv"
    path.write_text("\n".join(long_report(240_000, 10**9)))
    with open_table(path, path.name, ReadingSettings()) as table:
        one_by_one = sum(isinstance(item, Row) for item in table.extract.rows)
    assert one_by_one < 24_000
