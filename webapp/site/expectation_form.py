"""An expectation as a form, in which the usual schedules need no cron."""

import calendar
from collections.abc import Callable
from datetime import UTC, datetime, time
from typing import Self

from wtforms import (
    Field,
    FloatField,
    IntegerField,
    RadioField,
    SelectField,
    SelectMultipleField,
    StringField,
    TimeField,
    ValidationError,
)
from wtforms.validators import Optional, StopValidation
from wtforms.widgets import CheckboxInput

from lakedock.alerts.expectations.saving import MAX_GRACE_MINUTES, MAX_ROWS_WITHIN
from lakedock.alerts.expectations.schedule import LAST_DAY, WEEKDAYS, Pattern, Schedule, timezones
from registry_schema import Expectation
from webapp.site.forms import EditForm, Form, trimmed, validator

Check = Callable[[Form, Field], None]

_KINDS = {
    "weekly": "On some or all days of the week",
    "monthly": "Once a month",
    "cron": "By a cron schedule",
    "none": "At no set time",
}
_DAYS_OF_MONTH = {str(day): str(day) for day in range(1, 29)} | {LAST_DAY: "The last"}


def _only_for(*kinds: str) -> Check:
    """The fields of the other kinds of schedule are hidden, so their faults do not count."""

    def check(form: Form, field: Field) -> None:
        if form.repeats.data not in kinds:
            field.errors = []
            raise StopValidation

    return check


def _up_to(most: float, message: str) -> Check:
    def check(form: Form, field: Field) -> None:
        if field.data is None or not 0 <= field.data <= most:
            field.errors = []
            raise ValidationError(message)

    return check


def _given(message: str) -> Check:
    def check(form: Form, field: Field) -> None:
        if field.data in (None, []):
            field.errors = []
            raise ValidationError(message)

    return check


def _check_cron(cron: str) -> None:
    Schedule(cron, "UTC").check(datetime.now(UTC))


class ExpectationForm(EditForm):
    repeats = RadioField("When is a file due?", choices=_KINDS)
    weekdays = SelectMultipleField(
        "Days",
        [_only_for("weekly"), _given("Choose at least one day.")],
        choices=dict(enumerate(calendar.day_name)),
        coerce=int,
        option_widget=CheckboxInput(),
    )
    day_of_month = SelectField("Day of the month", [_only_for("monthly")], choices=_DAYS_OF_MONTH)
    at = TimeField("By", [_only_for("weekly", "monthly"), _given("Enter a time, such as 06:00.")])
    cron = StringField(
        "Cron schedule",
        [_only_for("cron"), validator(_check_cron)],
        filters=[trimmed],
        description="Minute, hour, day of the month, month and day of the week. "
        "0 6,18 * * * is twice a day, and 0 9 * * 1#1 the first Monday of each month.",
    )
    timezone = SelectField("Time zone", choices=lambda: sorted(timezones()))
    grace = IntegerField(
        "Grace, in minutes",
        [
            Optional(),
            _up_to(MAX_GRACE_MINUTES, f"Enter whole minutes, from 0 to {MAX_GRACE_MINUTES:,}."),
        ],
        description="A file that comes within this time is still on time.",
    )
    percent = FloatField(
        "Hold a file whose rows differ by more than (%)",
        [
            Optional(),
            _up_to(MAX_ROWS_WITHIN * 100, f"Enter a number from 0 to {MAX_ROWS_WITHIN * 100}."),
        ],
        description="From the median of recent files. It then waits for an admin, and no table "
        "changes. Leave this empty to hold none.",
        render_kw={"inputmode": "decimal"},
    )

    @classmethod
    def of(cls, expectation: Expectation | None, schedule: Schedule | None, timezone: str) -> Self:
        """Filled in with `schedule`, which is the expectation's own or a suggestion."""
        pattern = schedule and schedule.pattern
        if pattern:
            repeats = "monthly" if pattern.day_of_month else "weekly"
        else:
            repeats = "cron" if schedule else "none" if expectation else "weekly"
        pattern = pattern or Pattern(time(6), WEEKDAYS)
        share = expectation.rows_within if expectation else None
        grace = expectation.grace_minutes if expectation else 0
        return cls(
            [expectation and Schedule.of(expectation), grace, share],
            repeats=repeats,
            weekdays=pattern.weekdays,
            day_of_month=pattern.day_of_month or "1",
            at=pattern.at,
            cron=schedule and schedule.cron,
            timezone=timezone,
            grace=grace,
            percent=None if share is None else f"{share * 100:g}",
        )

    @property
    def schedule(self) -> str | None:
        match self.repeats.data:
            case "weekly":
                return Pattern(self.at.data, sorted(set(self.weekdays.data))).cron
            case "monthly":
                return Pattern(self.at.data, day_of_month=self.day_of_month.data).cron
            case "cron":
                return str(self.cron.data)
        return None

    @property
    def rows_within(self) -> float | None:
        return None if self.percent.data is None else round(float(self.percent.data) / 100, 8)
