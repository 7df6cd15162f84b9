import csv
from pathlib import Path

import pytest
from click.testing import CliRunner

from lakedock_cli.main import main
from tests.support.contract_text import with_fields


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("orders.yaml").write_text(
        with_fields(
            "name: id, type: int, primary_key: true",
            "name: agent, required: true, foreign_key: {contract: agents, column: id}",
            "name: email, pii: true, security_groups: [support]",
            "name: paid_at, generated: true, when: id > 5",
            rest="source: {}",
        )
    )
    return lambda line: CliRunner().invoke(main, ["contract", *line.split()])


def test_check_reports_on_every_file_and_fails_if_one_does(run):
    Path("bad.yaml").write_text(with_fields("name: a, typ: int", "name: a"))
    Path("latin.yaml").write_bytes(b"dataset: caf\xe9")
    result = run("check bad.yaml latin.yaml orders.yaml")
    assert result.exit_code == 1
    assert result.stdout.splitlines()[:5] == [
        "bad.yaml:3: error: a has an unknown key, typ. Did you mean type?",
        "bad.yaml:4: error: The field a is already on line 3. Keep one.",
        "latin.yaml: error: This is not UTF-8 text. Save it as that.",
        "orders.yaml:7: warning: source is not run, so it has no effect.",
        "orders.yaml:6: note: paid_at is stamped when id > 5.",
    ]
    assert run("check orders.yaml").exit_code == 0


def test_generated_data_gives_a_draft_that_checks(run):
    Path("agents.csv").write_text("ID,Town\nA1,Leeds\nA2,York\n")
    data = run("generate orders.yaml --rows 40 --seed 3 --parent agents=agents.csv")
    rows = list(csv.DictReader(data.stdout.splitlines()))
    assert (len(rows), {row["agent"] for row in rows}, data.stderr) == (40, {"A1", "A2"}, "")

    Path("orders.csv").write_text(data.stdout)
    Path("draft.yaml").write_text(run("infer orders.csv").stdout)
    assert "draft.yaml: valid. Fields: 3, personal: 1" in run("check draft.yaml").stdout


def test_infer_reads_the_file_with_the_settings_given(run):
    Path("stock.csv").write_text("sku,count\na,1\nb,N/A\n")
    assert "type: long" not in run("infer stock.csv").stdout
    assert "type: long" in run("infer stock.csv --reading null_values=N/A").stdout


def test_generate_says_what_it_broke_and_what_it_could_not_check(run):
    result = run("generate orders.yaml --rows 10 --invalid 0.1")
    assert len(result.stdout.splitlines()) == 11
    assert result.stderr.startswith("Rows that break id_required: 1\nWarning: agent must be in")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("generate orders.yaml --parent shops=a.csv", "This contract's parents: agents."),
        ("generate orders.yaml --parent agents=a.csv", "a.csv: No such file"),
        ("generate orders.yaml --invalid 5", "not in the range"),
        ("uc-masks orders.yaml --table a;b", "CATALOG.SCHEMA.TABLE"),
    ],
)
def test_a_bad_option_is_explained(run, line, expected):
    result = run(line)
    assert (result.exit_code > 0, result.stdout) == (True, "")
    assert expected in result.stderr


def test_uc_masks_prints_statements(run):
    printed = run("uc-masks orders.yaml --table main.sales.orders").stdout
    assert printed.count(";\n") == 2
    assert "is_account_group_member('support')" in printed
