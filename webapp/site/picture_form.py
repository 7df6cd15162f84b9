"""The picture of how a file was read, in which a row can be chosen and given another part."""

from collections.abc import Mapping
from typing import Any

from wtforms import BooleanField, Field, IntegerField, StringField
from wtforms.validators import Length, Optional

from lakedock.errors import InvalidError
from lakedock.readers.columns import snake_case
from lakedock.readers.grid.records import Record
from lakedock.readers.grid.row_rules import rule_for_rows_like
from lakedock.readers.picture import MOST_COLUMNS, DrawnRow, Part, Picture
from lakedock.types.parts import Part as FilePart
from webapp.pictures import Drawing
from webapp.site.forms import Form, trimmed

_NAME = "name_of_"
_OF_ONE_SHEET = dict.fromkeys(("header_row", "column_names", "skip_rows", "keep_rows"))


class PictureForm(Form):
    row = IntegerField(validators=[Optional()])
    part = StringField()  # The button that was pressed.
    sheet = IntegerField(validators=[Optional()])
    for_new_files = BooleanField("Do the same for files to come", id="picture_for_new_files")

    picture: Picture
    offers_like = True
    drawn_part: FilePart | None = None

    @property
    def names(self) -> list[Field]:
        return [field for field in self if field.name.startswith(_NAME)]

    def changes(self, own: Mapping[str, Any]) -> tuple[dict[str, Any], bool]:
        return self._changes(own), self.for_new_files.data

    def _changes(self, own: Mapping[str, Any]) -> dict[str, Any]:
        if self.sheet.data is not None:
            if not 0 < self.sheet.data <= len(self.picture.sheets):
                raise InvalidError("Choose one of the workbook's sheets.")
            cleared = {key: None for key in _OF_ONE_SHEET if key in own}
            return cleared | {"sheet": self.picture.sheets[self.sheet.data - 1]}
        if self.part.data == "names" and self.names:
            if not any(snake_case(field.data) for field in self.names):
                raise InvalidError("Give the columns their names.")
            names = [
                field.data if snake_case(field.data) else field.label.text for field in self.names
            ]
            return {"header_row": 0, "column_names": names}
        row = self._chosen()
        id = row.number + (self.drawn_part.offset if self.drawn_part else 0)
        match self.part.data:
            case "header":
                return {"header_row": row.number} | (
                    {"column_names": None} if "column_names" in own else {}
                )
            case "keep":
                return _moved(own, id, "skip_rows", "keep_rows")
            case "skip":
                return _moved(own, id, "keep_rows", "skip_rows")
            case "like" if self.offers_like:
                label = Record(row.number, [cell or "" for cell in row.cells]).label()
                if not any(map(str.isalpha, label)):
                    raise InvalidError("Only rows that start with words can be told by them.")
                return _moved(own, rule_for_rows_like(label), "keep_rows", "skip_rows")
        raise InvalidError("Say what the row is.")

    def _chosen(self) -> DrawnRow:
        row = next((each for each in self.picture.rows if each.number == self.row.data), None)
        if row is None:
            raise InvalidError("Select a row first.")
        if row.part in (Part.ABOVE, Part.HEADER) and self.part.data != "header":
            raise InvalidError("Select a row below the header, or make another row the header.")
        return row


def _moved(own: Mapping[str, Any], rule: int | str, out_of: str, into: str) -> dict[str, Any]:
    changes: dict[str, Any] = {into: list(dict.fromkeys([*own.get(into, ()), rule]))}
    if rule in own.get(out_of, ()):
        changes[out_of] = [each for each in own[out_of] if each != rule] or None
    return changes


def picture_form(drawing: Drawing) -> PictureForm:
    """Call this outside a transaction, since it reads the original."""
    picture, fields = drawing.picture(), {}
    given = drawing.settings.column_names
    may_name = not (picture.has_header or (drawing.known.are_settled and not given))
    if may_name and picture.is_grid and len(picture.columns) <= MOST_COLUMNS:
        names = given if len(given) == len(picture.columns) else [""] * len(picture.columns)
        fields = {
            f"{_NAME}{at}": StringField(
                f"Column {at}", [Length(max=200)], filters=[trimmed], default=name
            )
            for at, name in enumerate(names, 1)
        }
    form: PictureForm = type("PictureForm", (PictureForm,), fields)()
    # Even a digest of a personal value would confirm a guess at it.
    form.picture, form.offers_like = picture, not drawing.protection
    form.drawn_part = drawing.part
    return form
