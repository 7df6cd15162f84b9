import json
import os
import subprocess
import sys

import click
import pytest

from lakedock.readers import ReadingSettings
from lakedock_cli.reading_option import parse_reading


def test_reading_settings_from_pairs():
    pairs = ["header_row=2", "iso_only=true", "null_values=N/A", "null_values=-", "aliases=a=b=c"]
    assert parse_reading(pairs) == ReadingSettings(
        header_row=2, iso_only=True, null_values=["N/A", "-"], aliases={"a=b": "c"}
    )


def test_lists_from_pairs():
    pairs = ["widths=8, 12", "skip_rows=7", "skip_rows=Total", "column_names=a", "column_names=b"]
    assert parse_reading(pairs) == ReadingSettings(
        widths=[8, 12], skip_rows=[7, "Total"], column_names=["a", "b"]
    )


@pytest.mark.parametrize("pair", ["date_order", "colour=red", "date_order=ymd", "aliases=qty"])
def test_a_bad_setting_says_what_is_wanted(pair):
    with pytest.raises(click.BadParameter, match=r"KEY=VALUE|dmy|HEADER=COLUMN"):
        parse_reading([pair])


def test_preview_needs_no_stack_and_no_key_and_leaves_nothing(tmp_path):
    here, scratch = tmp_path / "here", tmp_path / "tmp dir"
    here.mkdir()
    scratch.mkdir()
    files = {
        "a.csv": "email,day\nann@example.com,01/02/2024\n",
        "b.pdf": "%PDF-1.7\n",
        "c.yaml": "model: {fields: [{name: email, type: string, pii: true, masking: partial}]}"
        "\nsource: {}",
    }
    for name, content in files.items():
        (here / name).write_text(content)
    env = {k: v for k, v in os.environ.items() if not k.startswith(("LAKELOGIC_", "SPARK_"))}
    options = ["--contract", "c.yaml", "--reading", "date_order=dmy", "--json"]
    done = subprocess.run(
        [sys.executable, "-m", "lakedock_cli.main", "preview", "a.csv", "b.pdf", *options],
        cwd=here,
        env={**env, "LAKEDOCK_HOME": str(here / "home"), "TMPDIR": str(scratch)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    first, second = map(json.loads, done.stdout.splitlines())
    assert first["silver"] == [["a***@example.com", "2024-02-01"]]
    assert second["status"] == "quarantined"
    of_the_contract, of_the_key = done.stderr.splitlines()
    assert of_the_contract.startswith("c.yaml: Line 2: ")
    assert of_the_key.startswith("LAKELOGIC_PII_KEY is not set")
    assert sorted(path.name for path in here.iterdir()) == sorted(files)
    assert list(scratch.iterdir()) == []
