"""The permanent record of sign-ins, changes of access, downloads and queries."""

from pydantic_core import to_jsonable_python
from sqlalchemy.orm import Session

from registry_schema import AuditEntry

OK = "ok"
REFUSED = "refused"
FAILED = "failed"

LOCAL_ACTOR = "local"  # Whoever runs a command on the machine that holds the registry.


def record(session: Session, actor: str, action: str, outcome: str, **detail: object) -> None:
    """Add an entry. It can never be erased, so `detail` must hold no secret and no cell value.

    The entry commits with `session`, so record a refusal in a transaction that is not rolled back.
    """
    session.add(
        AuditEntry(actor=actor, action=action, outcome=outcome, detail=to_jsonable_python(detail))
    )
