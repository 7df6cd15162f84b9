"""The list of a user's tokens and the form that makes one, on their own page and an admin's."""

from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy.orm import Session
from wtforms import SelectField, SelectMultipleField
from wtforms.widgets import CheckboxInput

from lakedock.access import tokens
from lakedock.registry.folders import check_name
from registry_schema import Token, User
from webapp.auth import actor
from webapp.resubmission import took_effect
from webapp.site.base import page_of
from webapp.site.forms import Form, name_field

_NEVER = "never"


class TokenForm(Form):
    name = name_field("Token name", "What it is for, such as nightly upload.")
    days = SelectField(
        "Expires",
        choices={
            "7": "In 7 days",
            "30": "In 30 days",
            "90": "In 90 days",
            "365": "In a year",
            _NEVER: "Never",
        },
        default="90",
    )
    scopes = SelectMultipleField(
        "It can only",
        description="With nothing ticked, it can do all that its owner can.",
        option_widget=CheckboxInput(),
        validate_choice=False,  # Issuing the token checks them, and says which one is wrong.
    )

    @property
    def expires_at(self) -> datetime | None:
        if self.days.data == _NEVER:
            return None
        return datetime.now(UTC) + timedelta(days=int(self.days.data))


def token_section(session: Session, user: User) -> dict[str, Any]:
    """Create a token if the form was submitted, and return the context for parts/tokens.html."""
    form, secret = TokenForm(), None
    form.scopes.choices = [(each, _label(each)) for each in tokens.possible_scopes(session, user)]
    if form.is_valid():
        with form.catch_errors(session, fallback="scopes"):
            secret = tokens.issue_token(
                session,
                user,
                check_name(form.name.data),
                by=actor().email,
                expires_at=form.expires_at,
                scopes=form.scopes.data or None,
            )
            form.name.data = ""
            took_effect()
    rows = tokens.unrevoked_tokens(user)
    page = page_of(session, rows, Token.created_at, Token.id, descending=True)
    return {"token_form": form, "new_token": secret, "tokens": page, "scope_label": _label}


def _label(scope: str) -> str:
    return scope.replace("upload:", "Upload to ").replace("read:", "Read ")
