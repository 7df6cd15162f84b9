"""Contracts: what a folder must hold, read from YAML and resolved into one frozen model."""

from lakedock.contracts.dialect.loading import load_contract, system_text
from lakedock.contracts.expressions.terms import NOW
from lakedock.contracts.model import (
    Contract,
    DatasetRule,
    Evolution,
    Field,
    ForeignKey,
    Problem,
    Rule,
    Severity,
    Strategy,
    UnknownFields,
)
from lakedock.contracts.problems import ContractError
