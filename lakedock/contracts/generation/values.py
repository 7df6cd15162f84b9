"""Plausible values for one field, from its type, its name and its hints."""

import math
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from random import Random

from faker import Faker

from lakedock.contracts.expressions.terms import Kind, Value
from lakedock.contracts.literals import kind_of, read_number, read_value, write_value
from lakedock.contracts.model import Field
from lakedock.contracts.name_hints import Meaning, is_identifier, personal_meaning
from lakedock.types import BIGINT, DOUBLE, STRING, NumberType

_FAKES = {
    Meaning.EMAIL: "safe_email",
    Meaning.PHONE: "basic_phone_number",
    Meaning.FIRST_NAME: "first_name",
    Meaning.LAST_NAME: "last_name",
    Meaning.FULL_NAME: "name",
    Meaning.IP_ADDRESS: "ipv4_private",
    Meaning.ADDRESS: "street_address",
    Meaning.IDENTITY: "ssn",
    Meaning.ACCOUNT: "iban",
}
_FAKES_BY_WORD = {
    **{word: word for word in ("city", "country", "company", "state", "postcode", "url")},
    "currency": "currency_code",
    "description": "sentence",
    "zip": "postcode",
}
# These ranges are fixed, so that a seed gives the same rows on any day.
_RECENT = datetime(2022, 1, 1), datetime(2024, 12, 31)
_BIRTHS = datetime(1945, 1, 1), datetime(2005, 12, 31)
_USUAL_SPAN = 1000
_WIDEST_SPAN = 1_000_000


class ValueGenerator:
    def __init__(
        self, field: Field, random: Random, faker: Faker, choices: Sequence[str], is_key: bool
    ) -> None:
        self.name = field.name
        self.type = field.type or STRING
        self.kind = kind_of(self.type)
        # A text field can have numeric bounds too.
        self._numbers = self.type if isinstance(self.type, NumberType) else BIGINT
        self._field = field
        self.random = random
        self._faker = faker
        self._choices = choices or field.hints.values
        self._is_key = is_key
        self._meaning = personal_meaning(field.name)
        self._made = 0

    @property
    def step(self) -> Decimal:
        """The distance between neighbouring numbers."""
        return Decimal(10) ** -(2 if self.type == DOUBLE else self._numbers.scale)

    def coerce(self, value: Value) -> Value:
        """Return the value as the pipeline would read it from a cell, or None if it could not."""
        if isinstance(value, datetime) and self.kind is Kind.DATE:
            value = value.date()
        is_exact = self.kind is Kind.NUMBER and self.type != DOUBLE
        if is_exact and isinstance(value, float | Decimal) and math.fabs(value) < 1e15:
            value = Decimal(f"{value:.{self._numbers.scale}f}") + 0
        text = write_value(value).strip()
        return self.type.parse(text) if text and text.isprintable() else None

    def plausible(self) -> Value:
        self._made += 1
        if self._choices:
            return self.coerce(self.random.choice(self._choices))
        bound = self._field.hints.minimum or self._field.hints.maximum
        if self.kind is Kind.BOOLEAN:
            return self.random.random() < 0.5
        if self.kind is Kind.NUMBER or (bound and read_number(bound) is not None):
            return self.coerce(self._number())
        if self.kind is not Kind.TEXT or bound or self._meaning is Meaning.BIRTH_DATE:
            moment = self._datetime()
            return self.coerce(moment if self.kind is Kind.TIMESTAMP else moment.date())
        return self.coerce(self._text()[: self._field.hints.max_length])

    def _number(self) -> Decimal:
        step = 1 if self.kind is Kind.TEXT else self.step
        least, most = self._numbers.bounds
        hints = self._field.hints
        high = Decimal(hints.maximum) if hints.maximum else most
        if hints.minimum:
            low = Decimal(hints.minimum)
        else:
            low = Decimal(1 if high > 10 else 0) if high > 0 else high - _USUAL_SPAN
        if not hints.maximum:
            high = low + (_WIDEST_SPAN if self._is_key else _USUAL_SPAN)
        low, high = max(low, least), min(high, most, low + _WIDEST_SPAN)
        first, last = math.ceil(low / step), math.floor(high / step)
        if self._is_key and first + self._made - 1 <= last:
            return Decimal(first + self._made - 1) * step
        return Decimal(self.random.randint(first, max(first, last))) * step

    def _datetime(self) -> datetime:
        first, last = _BIRTHS if self._meaning is Meaning.BIRTH_DATE else _RECENT
        hints = self._field.hints
        low, high = (read_value(t or "", Kind.TIMESTAMP) for t in (hints.minimum, hints.maximum))
        span = last - first
        if isinstance(low, datetime):
            first, last = low, low + min(span, datetime.combine(date.max, time()) - low)
        if isinstance(high, datetime):
            first, last = first if low else high - min(span, high - datetime.min), high
        seconds = max(int((last - first).total_seconds()), 0)
        return first + timedelta(seconds=self.random.randint(0, seconds))

    def _text(self) -> str:
        last_word = self.name.split("_")[-1]
        fake = _FAKES.get(self._meaning) if self._meaning else _FAKES_BY_WORD.get(last_word)
        if fake:
            return str(getattr(self._faker, fake)())
        if self._is_key or is_identifier(self.name):
            serial = f"{self.name[:3].upper()}-{self._made:06}"
            return serial[-(self._field.hints.max_length or 0) :]
        return " ".join(self._faker.words(2))
