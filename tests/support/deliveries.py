"""A folder whose files come, fare and are judged at the times that a test gives."""

import itertools
from datetime import UTC, datetime

from sqlalchemy import select

from lakedock.alerts import expectations
from lakedock.alerts.expectations.judging import judge
from lakedock.registry.db import transaction
from registry_schema import Event, File, Folder, Status
from registry_schema.deliveries import DeliveryPeriod, Expectation
from tests.support.pipeline import ACTOR

_NUMBERS = itertools.count()


def utc(text):
    """A moment of 2025, such as "03-10 06:00", or that which is given."""
    if isinstance(text, datetime):
        return text
    return datetime.fromisoformat(f"2025-{text}").replace(tzinfo=UTC)


class Timeline:
    def __init__(self, registry, folder=None):
        self.registry, self.folder = registry, folder or registry.make_folder()

    def expect(self, now, schedule="0 6 * * *", **options):
        with transaction() as session:
            folder = session.get_one(Folder, self.folder.id)
            expectations.set_expectation(
                session, folder, schedule=schedule, actor=ACTOR, now=utc(now), **options
            )
        return self

    def upload(self, at, content=None, name="file.csv", **options):
        content = content or f"n\n{next(_NUMBERS)}\n"
        file = self.registry.receive(self.folder, content, name, **options)
        return self.change(file, uploaded_at=utc(at))

    def finish(self, file, at, rows=10, rejected=0, error=None):
        """End its load as the pipeline would."""
        with transaction() as session:
            file = session.get_one(File, file.id)
            file.status, file.error_code = Status.FAILED if error else Status.PROCESSED, error
            if not error:
                file.loaded, file.first_processed_at = True, file.first_processed_at or utc(at)
                file.rows_read, file.rows_rejected = rows, rejected
                if file.replaces_id:
                    old = session.get_one(File, file.replaces_id)
                    old.loaded, old.replaced_by_id, old.status = False, file.id, Status.ARCHIVED
                    old.rows_read = old.rows_rejected = 0
            expectations.record_delivery(session, file, utc(at))
            return file

    def send(self, at, rows=10, rejected=0, error=None, **options):
        return self.finish(self.upload(at, **options), at, rows, rejected, error)

    def take_back(self, file, at):
        self.change(file, loaded=False, status=Status.DELETED, updated_at=utc(at))

    def change(self, file, **values):
        with transaction() as session:
            file = session.get_one(File, file.id)
            for name, value in values.items():
                setattr(file, name, value)
            return file

    def judge(self, *times):
        for now in times:
            with transaction() as session:
                judge(session, self.folder.id, utc(now))

    @property
    def outcomes(self):
        periods = select(DeliveryPeriod).filter_by(folder_id=self.folder.id)
        with transaction() as session:
            found = session.scalars(periods.order_by(DeliveryPeriod.due_at))
            return [each.outcome for each in found if each.outcome]

    @property
    def events(self):
        events = select(Event).filter_by(folder_id=self.folder.id).order_by(Event.seq)
        with transaction() as session:
            return [each for each in session.scalars(events) if each.type.startswith("delivery.")]

    @property
    def told(self):
        return [each.type.removeprefix("delivery.") for each in self.events]

    @property
    def late_since(self):
        with transaction() as session:
            return session.get_one(Expectation, self.folder.id).late_since
