"""Which of a contract's columns tell two rows of one key apart."""

from collections.abc import Iterable

from lakedock.contracts.model import Contract, Strategy


def compared_columns(contract: Contract, names: Iterable[str]) -> list[str]:
    """Those of `names` in which a difference makes two rows differ."""
    history = contract.history
    if contract.strategy is Strategy.APPEND:
        return list(names)
    if history and history.tracked:
        return [name for name in names if name in (*contract.primary_key, *history.tracked)]
    # These say when a row came, and so differ in every file.
    times = {field.name for field in contract.fields if field.generated and not field.milestone}
    return [n for n in names if n not in times and n != (history and history.timestamp_field)]


def lossy_columns(contract: Contract) -> list[str]:
    """Those whose mask can make different values look alike."""
    masks = contract.personal_fields.items()
    return [name for name, personal in masks if not personal.masking.is_one_to_one]
