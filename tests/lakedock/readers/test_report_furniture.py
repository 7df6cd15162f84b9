"""Random tables give the same silver with and without what a report prints around them."""

import csv
import io
import random
from itertools import groupby

import pytest

from tests.support.reading import read

REGIONS = ["North", "South", "East", "West", "Islands"]
NAMES = ["Acme", "Bolt & Co", "Total Ltd", "Summit Foods", "Page One", "Cy Ng", "Trailer Hire"]
WORDS = ["Total", "Subtotal", "Summe", "Итого", "小計", "Samtals", "Cyfanswm", "Kokku"]
NOTES = ["Source: general ledger", "* Provisional", "All figures are in euros and unaudited."]
SPELLINGS = {
    ",": lambda cents: f"{cents / 100:.2f}",
    ";": lambda cents: f"{cents / 100:,.2f}".translate(str.maketrans(",.", ".,")),
    "\t": lambda cents: f"${cents / 100:,.2f}" if cents >= 0 else f"(${-cents / 100:,.2f})",
}


class Report:
    def __init__(self, seed):
        self.random = pick = random.Random(seed)
        self.delimiter = pick.choice(list(SPELLINGS))
        extra = pick.sample(["ref", "booked", "qty"], pick.randint(0, 3))
        self.header = ["region", "customer", *extra, "amount"]
        self.rows = [
            {
                "region": region,
                "customer": pick.choice(NAMES),
                "ref": f"A-{pick.randrange(10_000)}",
                "booked": f"2024-01-{pick.randint(1, 28):02}",
                "qty": pick.randint(0, 9),
                "amount": pick.randint(-5_000, 500_000),
            }
            for region in REGIONS[: pick.randint(2, 5)]
            for _ in range(pick.randint(2, 9))
        ]

    def cells(self, row):
        spelt = row | {"amount": SPELLINGS[self.delimiter](row["amount"])}
        return [spelt.get(name, "") for name in self.header]

    def total(self, label, rows):
        sums = {name: sum(row[name] for row in rows) for name in ("qty", "amount")}
        return self.cells({"region": label, **sums})

    def line(self, text, at=0):
        return ["" if n != at else text for n in range(len(self.header))]

    def furnished(self):
        has = {name for name in ("sub", "grand", "heads", "gaps", "rules", "pages") if self.flip()}
        word, body = self.random.choice(WORDS), []
        for region, group in groupby(self.rows, lambda row: row["region"]):
            rows = list(group)
            body += [self.line(f"{region} region")] * ("heads" in has) + list(map(self.cells, rows))
            body += [["-" * 8] * len(self.header)] * ("rules" in has)
            body += [self.total(f"{word} {region}", rows)] * ("sub" in has) + [[]] * ("gaps" in has)
        body += [self.total(word, self.rows)] * ("grand" in has)
        size = self.random.randint(8, 20) if "pages" in has else len(body)
        lines = []
        for page, start in enumerate(range(0, len(body), size), 1):
            lines += [[*self.line("Open items")[:-1], f"Page {page}"]] * ("pages" in has)
            lines += [self.header, *body[start : start + size]]
        if self.flip():
            amount = self.total("", self.rows)[-1]
            return [*lines, ["TRL", len(self.rows), amount]]
        notes = self.random.sample(NOTES, self.random.randint(0, 3))
        return [*lines, [], *(self.line(note, self.random.randint(0, 1)) for note in notes)]

    def flip(self):
        return self.random.random() < 0.5

    def text(self, lines):
        out = io.StringIO()
        csv.writer(out, delimiter=self.delimiter).writerows(lines)
        return out.getvalue()


@pytest.mark.parametrize("seed", range(40))
def test_furniture_changes_no_row_and_no_type(seed):
    report = Report(seed)
    plain = read(report.text([report.header, *map(report.cells, report.rows)]))
    result = read(report.text(report.furnished()))
    assert len(plain.silver) == len(report.rows)
    assert (result.names, result.types, result.silver) == (plain.names, plain.types, plain.silver)
    assert not result.damaged
    assert all(each.agreement == "exact" for each in result.profile.controls)
