"""The events of real loads."""

from sqlalchemy import select

from lakedock.registry.db import transaction
from registry_schema import Event

CONTRACT = """
model:
  fields:
    - {name: id, type: int, required: true}
"""


def events_in(folder):
    with transaction() as session:
        found = session.scalars(select(Event).filter_by(folder_id=folder.id).order_by(Event.seq))
        return [(event.type, event.data) for event in found]


def test_outcomes_and_columns_are_reported_and_a_deleted_files_names_erased(pipeline):
    folder = pipeline.make_folder(CONTRACT)
    pipeline.upload(folder, "id,city\n1,Oslo\nx,Rome\n")
    pipeline.upload(folder, b"%PDF-1.4\n\0", "a.pdf")
    wider = pipeline.upload(folder, "id,city,email\n2,Bern,ann@example.com\n")

    counts = {"read": 2, "silver": 1, "duplicates": 0, "rejected": 1}
    nothing = dict.fromkeys(counts, 0)
    assert events_in(folder) == [
        ("file.processed", {"counts": counts, "repeat": False}),
        ("file.rejected_rows", {"counts": counts, "repeat": False}),
        ("file.failed", {"counts": nothing, "code": "unsupported_type", "repeat": False}),
        ("folder.columns_changed", {"added": ["email"], "removed": [], "retyped": []}),
        ("folder.looks_personal", {"columns": ["email"]}),
        ("file.processed", {"counts": nothing | {"read": 1, "silver": 1}, "repeat": False}),
    ]

    pipeline.do("delete", wider)
    events = events_in(folder)
    assert events[6:] == [
        ("folder.columns_changed", {"added": [], "removed": ["(erased)"], "retyped": []})
    ]
    assert "email" not in str(events)
