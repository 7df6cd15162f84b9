import pytest

from lakedock.errors import ConflictError
from lakedock.registry.db import transaction
from registry_schema import File, Status
from tests.support.pipeline import events_of

OUTCOMES = {"processed", "failed", "quarantined"}
MOVES = {
    "reprocess": (OUTCOMES, "processing"),
    "archive": (OUTCOMES, "archiving"),
    "restore": ({"archived"}, "processing"),
    "delete": (OUTCOMES | {"archived"}, "deleting"),
}


@pytest.mark.parametrize("status", list(Status))
@pytest.mark.parametrize("action", MOVES)
def test_only_the_listed_moves_are_allowed(registry, action, status):
    file = registry.receive(registry.make_folder(), b"a\n1\n")
    with transaction() as session:
        session.get_one(File, file.id).status = status
    allowed_from, to = MOVES[action]

    if status is Status.UPLOADED and action in ("archive", "delete"):
        registry.ask(action, file)
        assert registry.fresh(file).status == f"{action}d"
        return
    if status not in allowed_from:
        with pytest.raises(ConflictError, match=status):
            registry.ask(action, file)
        assert registry.fresh(file).status == status
        return
    assert registry.ask(action, file).file_id == file.id
    with transaction() as session:
        event = events_of(session, file)[-1]
    assert (event.from_status, event.status, registry.fresh(file).status) == (status, to, to)
