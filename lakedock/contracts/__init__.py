"""Contracts: what a folder must hold, read from YAML and resolved into one frozen model."""

from lakedock.contracts.model import (
    Contract,
    DatasetRule,
    DataType,
    Evolution,
    Field,
    ForeignKey,
    Lineage,
    Masking,
    Personal,
    Policy,
    Problem,
    Rule,
    Severity,
    Strategy,
    UnknownFields,
)

__all__ = [
    "Contract",
    "DataType",
    "DatasetRule",
    "Evolution",
    "Field",
    "ForeignKey",
    "Lineage",
    "Masking",
    "Personal",
    "Policy",
    "Problem",
    "Rule",
    "Severity",
    "Strategy",
    "UnknownFields",
]
