"""Seeded random tests. Set READER_TRIALS to run more of them."""

import csv
import gzip
import os
import random
from contextlib import suppress
from datetime import date

import pytest

from lakedock.errors import FileError
from lakedock.readers.grid.records import RecordBlock
from lakedock.readers.text import splitter
from tests.support import exports, saving
from tests.support.reading import read

TRIALS = int(os.environ.get("READER_TRIALS", 150))
PIECES = [*'abcXYZ019  ,;|\t""\'\\#é€', "\n", "\r\n", "\r", "NA", ", "]
NAMES = ["id", "Name", "Unit price", "qty", "city, state", 'size "in"', "note", "Größe", "code"]


def random_table(rng):
    def text():
        return "".join(rng.choices(PIECES, k=rng.randrange(7)))

    makers = [
        text,
        text,
        lambda: str(rng.randrange(-99, 9999)),
        lambda: rng.choice(["", f"{rng.random() * 99:.2f}", f"{rng.randrange(99)},5"]),
        lambda: str(date.fromordinal(rng.randrange(730_000, 740_000))),
    ]
    columns = [lambda: f"k{rng.randrange(999)}", *rng.choices(makers, k=rng.randrange(1, 7))]
    rows = [[make() for make in columns] for _ in range(rng.randrange(1, 30))]
    return [rng.sample(NAMES, len(columns)), *rows]


def test_random_tables_in_random_dialects_come_back_exactly(set_chunk_size):
    for seed in range(TRIALS * 2):
        rng = random.Random(seed)
        table = random_table(rng)
        dialect = {
            "delimiter": rng.choice(",;|\t"),
            "quoting": rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        }
        ends = rng.choice([["\n"], ["\r\n"], ["\r"], ["\n", "\r\n", "\r"]])
        lines = [saving.as_csv([row], **dialect)[:-2] for row in table]
        text = "".join(line + rng.choice(ends) for line in lines[:-1]) + lines[-1]
        text += rng.choice(["", ends[0]])
        encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
        set_chunk_size(rng.choice([10**6, 10**6, 501]))
        # Random letters are no language, so their code page cannot be detected.
        result = read(text.encode(encoding), encoding="cp1252")
        assert [result.headers, *result.bronze] == table, seed
        assert result.row_ids == list(range(2, len(table) + 1)), seed


def test_bulk_parsing_agrees_with_parsing_record_by_record(set_chunk_size, monkeypatch):
    odd_lines = [
        "",
        ",,",
        "id,n,note",
        "\nother,table",
        "k,1",
        "k,1,a,b",
        'k,1,"open',
        'k,1,5" x',
        'k,1,a"b',
        "\ufeffk,1,a",
    ]
    as_block = splitter.Splitter._as_block
    blocks = []

    def watched(self, text):
        blocks.append(as_block(self, text))
        return blocks[-1]

    for seed in range(TRIALS // 25):
        rng = random.Random(seed)
        lines = [
            rng.choice(odd_lines) + "\n"
            if rng.random() < 0.02
            else saving.as_csv([[f"k{n}", n, "".join(rng.choices(PIECES, k=3))]])
            for n in range(3500)
        ]
        text = "".join(["id,n,note\n", *lines, 'k,1,"end"\n\nTotal,5,\n'])
        set_chunk_size(rng.randrange(200, 800))
        monkeypatch.setattr(splitter.Splitter, "_as_block", watched)
        quick = read(text)
        monkeypatch.setattr(splitter.Splitter, "_as_block", lambda *_: None)
        careful = read(text)
        assert (quick.records, quick.profile) == (careful.records, careful.profile), seed
    assert sum(isinstance(each, RecordBlock) for each in blocks) > len(blocks) / 3


def damage(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 8])):
        at = rng.randrange(len(data) or 1)
        junk = rng.choice(
            [rng.randbytes(1), rng.randbytes(4), b"\xff" * 4, b'"', b"\n", b"9", b"\0"]
        )
        choice = rng.random()
        if choice < 0.7:
            data[at : at + len(junk)] = junk
        elif choice < 0.95:
            data[at : at + rng.randrange(20)] = junk
        else:
            del data[at:]
    return bytes(data)


TABLE = [["id", "name", "day", "price"]] + [
    [n, f'Part "{n}",\né', date(2024, 1, n), n / 4] for n in range(1, 9)
]
SAMPLES = {
    "csv": lambda: saving.as_csv(TABLE).encode(),
    "txt": lambda: saving.as_csv([["Title"], *TABLE], delimiter="\t").encode("utf-16"),
    "gz": lambda: gzip.compress(saving.as_csv(TABLE).encode(), mtime=0),
    "zip": lambda: saving.as_zip({"a.csv": saving.as_csv(TABLE)}),
    "json": lambda: saving.as_json(TABLE).encode(),
    "jsonl": lambda: saving.as_jsonl(TABLE).encode(),
    "parquet": lambda: saving.as_parquet(TABLE),
    "xlsx": lambda: saving.as_xlsx(TABLE),
    "xls": lambda: saving.as_xls(TABLE),
    "ods": lambda: saving.as_ods(TABLE),
    "xlsb": lambda: exports.as_xlsb(TABLE),
    "biff": lambda: exports.as_biff(TABLE),
    "xml": lambda: exports.as_xml_2003(TABLE).encode(),
    "html": lambda: exports.as_html(TABLE).replace("<td>", "<td rowspan=1>").encode(),
    "mht": lambda: exports.as_mhtml(TABLE),
    "wrapped.json": lambda: f'{{"a": {{"n": 8, "b": {saving.as_json(TABLE)}}}}}'.encode(),
    "prn": lambda: "".join(f"{a:<4}{c!s:12}{d:>6}\n" for a, _, c, d in TABLE).encode(),
}


@pytest.mark.timeout(120 + TRIALS)
@pytest.mark.parametrize("format", SAMPLES)
def test_damaged_bytes_give_a_result_or_a_plain_error(format):
    sample = SAMPLES[format]()
    for seed in range(TRIALS):
        rng = random.Random(seed)
        if format in ("xlsx", "ods", "xlsb") and seed % 4:
            # Damage to the zip seldom gets past its checksums to the markup.
            parts = saving.unzipped(sample)
            name = rng.choice([saving.SHEET_PART, "content.xml"] * 5 + list(parts))
            data = saving.as_zip(parts | {name: damage(parts.get(name, b"x"), rng)})
        else:
            data = damage(sample, rng)
        with suppress(FileError):
            result = read(data, f"seed-{seed}.{format}")
            assert result.profile.records == len(result.records)
            assert len(result.silver) == len(result.records) - result.profile.set_aside
