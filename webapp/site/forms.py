"""Forms that show validation errors and Lakedock's own errors beside the field they concern."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

import wtforms
from flask import request
from sqlalchemy.orm import Session
from wtforms import Field, StringField, ValidationError
from wtforms.validators import AnyOf

from lakedock.access.sign_in import ThrottledError
from lakedock.errors import ConflictError, InvalidError, NotSignedInError, TooLargeError
from lakedock.names import check_code
from lakedock.registry.folders import check_name
from lakedock.sql.errors import RefusedError, TrinoDownError
from registry_schema import Vendor
from webapp.errors import status_of
from webapp.site.wording import SETTING_LABELS

_FIXABLE = (
    InvalidError,
    ConflictError,
    TooLargeError,
    NotSignedInError,
    ThrottledError,
    RefusedError,
    TrinoDownError,  # The user cannot fix this one, but showing the form again keeps their SQL.
)


class Form(wtforms.Form):  # type: ignore[misc]
    """The base of all forms. A hidden field holds the class name, so a page can have several."""

    def __init__(self, **values: object) -> None:
        self.kind = type(self).__name__
        self.status = 422
        self.sent = self.was_sent()
        super().__init__(request.form if self.sent else None, data=values)

    def was_sent(self) -> bool:
        return request.method == "POST" and request.form.get("form") == self.kind

    def is_valid(self) -> bool:
        """Whether this form was submitted, and passes validation."""
        return self.sent and bool(self.validate())

    def add_error(self, message: str, field: str | None = None) -> None:
        if field is None:
            self.form_errors.append(message)
        else:
            self[field].errors = [*self[field].errors, message]

    @contextmanager
    def catch_errors(
        self, session: Session | None = None, /, fallback: str | None = None, **fields: str
    ) -> Iterator[None]:
        """Roll the block back if it raises an error that the user can fix, and show that error.

        `fields` maps error codes to field names. Any other code is shown at `fallback`.
        """
        try:
            with session.begin_nested() if session else nullcontext():
                yield
        except _FIXABLE as error:
            self.add_error(error.message, fields.get(error.code, fallback))
            self.status = 422 if isinstance(error, NotSignedInError) else status_of(error)

    def error_summary(self) -> list[tuple[str | None, str]]:
        """Each message, with the id of the field that it is about."""
        general = [(None, message) for message in self.form_errors]
        return [*general, *((field.id, message) for field in self for message in field.errors)]


class EditForm(Form):
    """A form that saves over a record. It is refused if the record has changed since it was shown.

    The record is taken to be the form's starting values. Pass `record` where they are not.
    """

    # A refused form shows the record as it is now, except in these fields of long text.
    keeps_typed: tuple[str, ...] = ()

    def __init__(self, record: object = None, /, **values: object) -> None:
        super().__init__(**values)
        self._values = values
        state = json.dumps(values if record is None else record, sort_keys=True, default=str)
        self.record_version = hashlib.sha256(state.encode()).hexdigest()[:32]

    def is_valid(self) -> bool:
        shown = request.form.get("record_version", self.record_version)
        if not self.sent or shown == self.record_version:
            return super().is_valid()
        self.process(data=self._values | {name: self[name].data for name in self.keeps_typed})
        for field in self:
            field.raw_data = None  # Some fields would show this in place of their data.
        self.status = 409
        advice = (
            "Your text is kept below, and saving it again replaces theirs."
            if self.keeps_typed
            else "It is now shown as they left it. Make your change again."
        )
        self.add_error(
            f"Someone changed this after you opened the page, so nothing was saved. {advice}"
        )
        return False


def validator(check: Callable[[str], object]) -> Callable[[Form, Field], None]:
    """Make a WTForms validator from a function that raises InvalidError."""

    def validate(form: Form, field: Field) -> None:
        try:
            check(field.data or "")
        except InvalidError as error:
            raise ValidationError(error.message) from None

    return validate


def trimmed(text: str | None) -> str:
    return (text or "").strip()


def with_plain_line_ends(text: str | None) -> str:
    """Browsers send each line end of a text area as CRLF."""
    return (text or "").replace("\r\n", "\n")


def with_code(vendor: Vendor) -> str:
    """A vendor's label in a list. Two vendors can have the same name."""
    return f"{vendor.name} ({vendor.code})"


def name_field(label: str = "Name", description: str = "") -> Field:
    return StringField(label, [validator(check_name)], description=description)


def code_field(kind: str, label: str = "Code") -> Field:
    return StringField(
        label,
        [validator(lambda code: check_code(code, kind))],
        filters=[trimmed],
        description="Part of the table's name, so it cannot change later. 3 to 30 lower-case "
        "letters, digits and underscores.",
        render_kw={"autocapitalize": "none", "spellcheck": "false", "data-code-from": "name"},
    )


class ForgetForm(Form):
    """Takes back one of the answers that a page lists."""

    setting = StringField(validators=[AnyOf(SETTING_LABELS, "Choose an answer to forget.")])


class RenameForm(EditForm):
    new_name = name_field()
