"""A folder as the registry has it. Its tables follow from this alone."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import dropwhile
from typing import Any, Self

from pydantic import ValidationError
from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from lakedock.contracts import Contract
from lakedock.errors import FileError
from lakedock.readers import ReadingSettings
from lakedock.readers.reading_settings import merged
from lakedock.registry import folders
from lakedock.schema import FolderFile, FolderSchema, plan_schema
from lakedock.schema.ordering import in_order
from lakedock.types import FileProfile
from registry_schema import File, Folder, Project
from spark_jobs.transforms import Plan


def as_folder_file(
    file: File, profile: FileProfile | None = None, now: datetime | None = None
) -> FolderFile:
    return FolderFile(
        id=str(file.id),
        seq=file.seq,
        name=file.name,
        profile=profile or FileProfile.model_validate(file.profile),
        uploaded_by=file.uploaded_by,
        uploaded_at=file.uploaded_at,
        first_processed_at=file.first_processed_at or now or file.uploaded_at,
        as_of=file.as_of,
        place=file.place,
        place_day=file.place_day,
    )


@dataclass(frozen=True)
class FolderState:
    folder: Folder
    contract: Contract | None
    reading: ReadingSettings
    files: Sequence[FolderFile]  # The files whose rows belong in the lake, in upload order.
    reports: Sequence[FolderFile]  # Failed files that keep quarantine rows.
    replaced: FolderFile | None = None  # The loaded file whose place a new one is taking.

    @classmethod
    def load(cls, session: Session, folder_id: uuid.UUID | None) -> Self:
        folder = session.get_one(Folder, folder_id)
        has_rows = or_(File.loaded, File.rows_rejected > 0)
        query = select(File).where(File.folder_id == folder_id, has_rows).order_by(File.seq)
        files = session.scalars(query).all()
        return cls(
            folder=folder,
            contract=folders.contract_of(session, folder),
            reading=folders.reading_of(folder),
            files=[as_folder_file(file) for file in files if file.loaded],
            reports=[as_folder_file(file) for file in files if not file.loaded],
        )

    def without(self, *file_ids: str) -> Self:
        return replace(
            self,
            files=[file for file in self.files if file.id not in file_ids],
            reports=[report for report in self.reports if report.id not in file_ids],
        )

    def including(self, *new: FolderFile) -> Self:
        rest = self.without(*(file.id for file in new))
        return replace(rest, files=sorted([*rest.files, *new], key=lambda file: file.seq))

    def replacing(self, old: FolderFile) -> Self:
        """It counts as a report, since its quarantine rows stay until the new file is in gold."""
        rest = self.without(old.id)
        return replace(rest, reports=[*rest.reports, old], replaced=old)

    @cached_property
    def ordered(self) -> list[FolderFile]:
        """The files in the order in which they take effect, each with its business date."""
        return in_order(self.files, self.reading, self.contract)

    def from_on(self, file: FolderFile) -> list[FolderFile]:
        """The files that are not before this one, whether or not it is among them."""
        ordered = self.including(file).ordered
        if len({each.as_of is None for each in ordered}) > 1:
            return self.ordered  # A dated file can move the others, among which some have no date.
        later = {each.id for each in dropwhile(lambda each: each.id != file.id, ordered)}
        return [each for each in self.ordered if each.id in later]

    def own_reading(self, file: File, own: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """The file's own settings, or `own`. A new file adds the answers kept for files to come."""
        own = file.reading if own is None else own
        return merged({} if file.first_processed_at else self.folder.new_file_reading, own)

    def reading_with(self, own: Mapping[str, Any]) -> ReadingSettings:
        """The settings of a file that has these of its own."""
        try:
            return ReadingSettings.model_validate(merged(self.reading.model_dump(), own))
        except ValidationError:
            raise FileError(
                "The file's own reading settings clash with the folder's. Change its delimiter "
                "or quote."
            ) from None

    @cached_property
    def schema(self) -> FolderSchema:
        # Without its key, a frozen folder's rows cannot be worked out again.
        frozen = folders.schema_of(self.folder) if self.is_frozen else None
        return frozen or plan_schema(self.files, self.contract, self.reading)

    @property
    def is_frozen(self) -> bool:
        return self.folder.frozen_at is not None

    @property
    def schema_changed(self) -> bool:
        """Whether the silver rows of every file must be worked out again."""
        return self.folder.silver_is_stale or folders.schema_of(self.folder) != self.schema

    @property
    def report_keys(self) -> set[str]:
        """Quarantine keeps these columns too, for the reports of failed files."""
        return {key for report in self.reports for key in report.profile.by_key}

    def plan(self, run_id: str, pipeline_run_id: str) -> Plan:
        return Plan(
            schema=self.schema,
            files=tuple(self.ordered),
            contract=self.contract or Contract(),
            reading=self.reading,
            run_id=run_id,
            pipeline_run_id=pipeline_run_id,
            salt=self.folder.salt and f"{self.folder.salt} {self.folder.contract_version}",
        )


def find_parents(session: Session, state: FolderState) -> dict[str, tuple[Folder, Contract | None]]:
    """The folder that each of the contract's foreign keys points to."""
    names = {key.contract for key in state.contract.foreign_keys} if state.contract else set()
    if not names:
        return {}
    of_vendor = select(Folder).join(Project).filter_by(vendor_id=state.folder.project.vendor_id)
    candidates = [
        (folder, folders.contract_of(session, folder))
        for folder in session.scalars(of_vendor.where(Folder.removed_at.is_(None)))
    ]
    parents = {}
    for name in sorted(names):
        matches = [(f, contract) for f, contract in candidates if f.table == name] or [
            (f, contract) for f, contract in candidates if contract and name in contract.known_as
        ]
        if len(matches) != 1:
            raise FileError(
                f"The contract's foreign key points to {name}, which names "
                f"{'several folders' if matches else 'no folder'} of this vendor. Ask an admin to "
                "give the parent's whole table name there, as vendor__project__folder.",
                code="unknown_parent",
            )
        parents[name] = matches[0]
    return parents
