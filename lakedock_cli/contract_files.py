"""Reading a contract that a command was given as a file."""

from pathlib import Path

from lakedock.contracts import Contract, ContractError, Problem, load_contract
from lakedock.contracts.dialect.document import LARGEST_CONTRACT


def read_contract(path: Path) -> Contract:
    with path.open(encoding="utf-8-sig") as stream:
        try:
            return load_contract(stream.read(LARGEST_CONTRACT + 1))
        except UnicodeDecodeError:
            problem = Problem(None, "This is not UTF-8 text. Save it as that.")
            raise ContractError([problem]) from None
