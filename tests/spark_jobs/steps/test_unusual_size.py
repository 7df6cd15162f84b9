"""The hold on a file of an unusual size, and the record of deliveries, in the real steps."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import select

from lakedock.names import Layer
from lakedock.registry.db import transaction
from registry_schema.deliveries import DeliveryRecord
from tests.support.deliveries import Timeline
from tests.support.pipeline import read_table


def rows(start, count, note="x"):
    return "n,note\n" + "".join(f"{n},{note}\n" for n in range(start, start + count))


def test_a_small_file_is_held_until_it_is_let_in_and_then_ends_the_lateness(pipeline):
    folder = pipeline.make_folder()
    timeline, now = Timeline(pipeline, folder), datetime.now(UTC)
    for start in (100, 200, 300):
        timeline.upload(now - timedelta(days=5), rows(start, 40) + "1,2,3\n")
    pipeline.drain(folder)
    due = now - timedelta(minutes=1)
    timeline.expect(now - timedelta(hours=1), f"{due.minute} {due.hour} * * *", rows_within=0.5)

    held = pipeline.upload(folder, rows(400, 4, note=""))
    assert (held.status, held.error_code) == ("failed", "unusual_size")
    assert read_table(Layer.GOLD, folder.table).num_rows == 120
    assert timeline.told == ["late"]

    accepted = pipeline.do("accept", held)
    assert [each["code"] for each in accepted.notices] == ["far_smaller", "blank_column"]
    assert read_table(Layer.GOLD, folder.table).num_rows == 124
    assert timeline.told == ["late", "recovered"]
    with transaction() as session:
        recorded = select(DeliveryRecord.rows, DeliveryRecord.rejected, DeliveryRecord.failed)
        found = session.execute(recorded.filter_by(folder_id=folder.id).order_by(DeliveryRecord.id))
        assert found.all() == [(41, 1, False)] * 3 + [(4, 0, False)]
