"""Recording what each file of a folder with a key changed, against the file before it."""

import uuid
from collections import Counter, defaultdict
from typing import Any

from pyspark.sql import Window
from pyspark.sql import functions as F
from sqlalchemy import delete, select

from registry_schema import File, FileChanges
from registry_schema.changes import MOST_ROWS_KEPT, ChangeKind
from spark_jobs.steps.attempt import Attempt
from spark_jobs.steps.folder_state import FolderState
from spark_jobs.steps.gold_inputs import inputs_from
from spark_jobs.transforms import Plan
from spark_jobs.transforms.changes import to_changes


def record_changes(attempt: Attempt, state: FolderState, plan: Plan) -> None:
    """Work them out for the files that lack them, or that now follow another file."""
    if not plan.contract.has_comparable_key:
        return
    stale = _stale_places(attempt, state, plan)
    if not stale:
        return
    ids = [file.id for file in plan.files]
    first = max(stale[0] - 1, 0)
    until = plan.with_files(plan.files[: stale[-1] + 1])
    silver, rejected, part = inputs_from(attempt.tables, state, until, first)
    offset = ids.index(part.files[0].id)
    changes = to_changes(silver, rejected, part)
    changes = changes.where(F.col("place").isin([place - offset for place in stale]))

    counts: dict[int, Counter[str]] = defaultdict(Counter)
    rows: dict[int, list[list[Any]]] = defaultdict(list)
    of_kind = Window.partitionBy("place", "kind")
    numbered = changes.withColumns(
        {
            "count": F.count("*").over(of_kind),
            "number": F.row_number().over(of_kind.orderBy("row", "old_place", "old_row")),
        }
    )
    kept = numbered.where(F.col("number") <= MOST_ROWS_KEPT).toArrow()
    for each in kept.sort_by([("kind", "ascending"), ("number", "ascending")]).to_pylist():
        place, old = each["place"] + offset, each["old_place"]
        counts[place][each["kind"]] = each["count"]
        old_file = None if old is None else ids[old + offset]
        rows[place].append([each["kind"], each["row"], old_file, each["old_row"]])
    with attempt.transaction() as session:
        session.execute(delete(FileChanges).where(FileChanges.file_id.in_(ids[p] for p in stale)))
        session.add_all(
            FileChanges(
                file_id=uuid.UUID(ids[place]),
                against_id=uuid.UUID(ids[place - 1]) if place else None,
                counts={kind.value: counts[place][kind] for kind in ChangeKind},
                rows=rows[place],
            )
            for place in stale
        )


def _stale_places(attempt: Attempt, state: FolderState, plan: Plan) -> list[int]:
    query = (
        select(File.id, File.rows_rejected, FileChanges.file_id, FileChanges.against_id)
        .outerjoin(FileChanges, FileChanges.file_id == File.id)
        .where(File.folder_id == state.folder.id)
    )
    with attempt.transaction() as session:
        known = {str(id): rest for id, *rest in session.execute(query)}
    stale, before, spills_over = [], None, False
    for place, file in enumerate(plan.files):
        rejected, is_recorded, against = known[file.id]
        is_stale = spills_over or not is_recorded or (against and str(against)) != before
        if is_stale:
            stale.append(place)
        # New rows change the next file's changes. So do rows that stand in for rejected ones.
        spills_over = not is_recorded or bool(is_stale and rejected)
        before = file.id
    return stale
