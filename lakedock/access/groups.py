"""Security groups. One exists by being named, and its name's letter case does not matter."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from sqlalchemy import select
from sqlalchemy.orm import Session

from lakedock.errors import InvalidError
from lakedock.registry.folders import contract_of
from registry_schema import Folder, User

_MAX_NAME_LENGTH = 100


@dataclass
class Group:
    name: str
    members: list[str] = field(default_factory=list)  # Their addresses.
    fields: list[str] = field(default_factory=list)  # Each is a folder's table and a column.


def groups_in_use(session: Session) -> dict[str, Group]:
    """The groups of contracts and users, by their case-folded names. A contract's spelling wins."""
    groups: dict[str, Group] = {}

    def called(name: str) -> Group:
        return groups.setdefault(name.casefold(), Group(name))

    with_contracts = select(Folder).where(
        Folder.contract_version.is_not(None), Folder.removed_at.is_(None)
    )
    for folder in session.scalars(with_contracts.order_by(Folder.created_at)):
        contract = contract_of(session, folder)
        for column, personal in contract.personal_fields.items() if contract else ():
            for name in _distinct(personal.groups):
                called(name).fields.append(f"{folder.table}.{column}")
    for email, names in session.execute(select(User.email, User.groups).order_by(User.email)):
        for name in _distinct(names):
            called(name).members.append(email)
    return dict(sorted(groups.items()))


def checked_groups(groups: Iterable[str]) -> list[str]:
    names = _distinct(group.strip() for group in groups)
    if not all(0 < len(name) <= _MAX_NAME_LENGTH and name.isprintable() for name in names):
        raise InvalidError(
            f"A group's name is 1 to {_MAX_NAME_LENGTH} characters on one line, such as "
            "pii-readers.",
            code="invalid_groups",
        )
    return names


def _distinct(names: Iterable[str]) -> list[str]:
    return sorted({name.casefold(): name for name in reversed(list(names))}.values())
