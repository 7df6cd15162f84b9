"""A file's receipt: what it said that it holds, and what became of the rows that came."""

from typing import Self

from pydantic import Field

from lakedock.types import FileProfile
from lakedock.types.profile import ControlTotal
from registry_schema import File
from webapp.api.base import Model


class Receipt(Model):
    stated: int | None = Field(description="The number of rows that the file gives, if it does.")
    read: int = Field(description="Without the rows that are not data.")
    kept: int
    repeats: int
    rejected: int
    not_data: int
    controls: list[ControlTotal] = Field(description="Stated counts and sums, beside those read.")

    @classmethod
    def of(cls, file: File) -> Self:
        profile = FileProfile.model_validate(file.profile or {"columns": ()})
        counts = [int(each.stated) for each in profile.controls if each.column is None]
        # A file that failed before its rows were checked has no counts but its profile's.
        read, not_data = file.rows_read, file.rows_not_data
        if not read:
            read, not_data = profile.records, profile.not_data
        return cls.model_construct(
            stated=counts[-1] if counts else None,
            read=read - not_data,
            kept=file.rows_silver,
            repeats=file.rows_duplicate,
            rejected=file.rows_faulty,
            not_data=not_data,
            controls=list(profile.controls),
        )
