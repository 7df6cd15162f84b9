from pathlib import Path

from click.testing import CliRunner

from lakedock_cli.main import main
from tests.support.ledgers import EXAMPLE_JOB, EXAMPLE_LEDGER

PAGE = Path(__file__).parents[2] / "docs" / "warehouse.md"


def run(tmp_path, monkeypatch, ledger):
    monkeypatch.chdir(tmp_path)
    Path("job.yaml").write_text(EXAMPLE_JOB)
    return CliRunner().invoke(main, "warehouse - --job job.yaml --out warehouse", input=ledger)


def test_example_prints_what_the_docs_show(tmp_path, monkeypatch):
    done = run(tmp_path, monkeypatch, EXAMPLE_LEDGER)
    assert done.exit_code == 0
    assert f"--out warehouse\n{done.stdout}```" in PAGE.read_text()


def test_bad_line_is_an_error_with_its_number(tmp_path, monkeypatch):
    done = run(tmp_path, monkeypatch, EXAMPLE_LEDGER * 2)
    assert (done.exit_code, done.stdout) == (1, "")
    assert "Line 4 of the ledger repeats" in done.stderr
