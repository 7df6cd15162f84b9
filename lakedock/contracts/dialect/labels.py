"""What every kind of rule may carry: a name, a description, a category and a severity."""

from dataclasses import dataclass

from lakedock.contracts.dialect.blocks import YamlEntry, first_set
from lakedock.contracts.model import Severity

_SEVERITIES = {severity.value: severity for severity in Severity} | {
    "critical": Severity.ERROR,
    "warn": Severity.WARNING,
}
CATEGORIES = (
    *("correctness", "completeness", "consistency", "validity", "accuracy"),
    *("timeliness", "uniqueness", "integrity", "schema", "rule"),
)


@dataclass(frozen=True)
class Labels:
    name: str | None = None
    description: str | None = None
    category: str | None = None
    severity: Severity = Severity.ERROR


def read_labels(*blocks: YamlEntry) -> Labels:
    """Read labels from beside a shorthand rule or inside it. The first block to set one wins."""
    name, description, category, severity = (
        first_set(*(block[key] for block in blocks))
        for key in ("name", "description", "category", "severity")
    )
    return Labels(
        name.one_line(),
        description.one_line(),
        _category(category),
        severity.choice(_SEVERITIES) or Severity.ERROR,
    )


def _category(entry: YamlEntry) -> str | None:
    if entry.in_field:
        return entry.choice({category: category for category in CATEGORIES})
    category = (entry.one_line() or "").lower()
    if category and category not in CATEGORIES:
        entry.warn(f"The category {category} is not known. Use one of: {', '.join(CATEGORIES)}.")
        return None
    return category or None


class RuleNames:
    """Makes rule names unique, because reports count rows by the name of a rule."""

    def __init__(self) -> None:
        self._copies: dict[str, int] = {}

    def take(self, wanted: str) -> str:
        name = wanted
        while name in self._copies:
            self._copies[wanted] += 1
            name = f"{wanted}_{self._copies[wanted]}"
        self._copies[name] = 1
        return name
