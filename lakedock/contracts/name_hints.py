"""What a column probably holds, going by its name."""

import re
from enum import StrEnum


class Meaning(StrEnum):
    EMAIL = "an email address"
    PHONE = "a telephone number"
    FIRST_NAME = "a first name"
    LAST_NAME = "a last name"
    FULL_NAME = "a person's name"
    IP_ADDRESS = "an IP address"
    ADDRESS = "a street address"
    BIRTH_DATE = "a date of birth"
    IDENTITY = "a number that identifies a person"
    ACCOUNT = "a bank or card number"


_PEOPLE = "full|customer|client|contact|patient|employee|member|user|student|driver|holder|person"
# Each pattern matches whole words of a name, with or without the underscores between them.
_WORDS = {
    Meaning.EMAIL: "e_mail(_address)?",
    Meaning.PHONE: "((tele|cell_|mobile_)?phone|mobile|tel|fax)(_(number|no))?",
    Meaning.FIRST_NAME: "(first|given|middle|fore)_name",
    Meaning.LAST_NAME: "(last|family|maiden|sur)_name",
    Meaning.FULL_NAME: f"({_PEOPLE})_name",
    Meaning.IP_ADDRESS: "ip(_address)?",
    Meaning.ADDRESS: "(address|street)(_line)?",
    Meaning.BIRTH_DATE: "dob|birth_da(te|y)|date_of_birth",
    Meaning.IDENTITY: (
        "ssn|nino|mrn|(social_security|passport|national_insurance|nhs|drivers_licen[cs]e)"
        "(_(number|no))?|(national|tax)_id"
    ),
    Meaning.ACCOUNT: "iban|credit_card|(card|account|routing)_(number|no)",
}
# Only the end of a name counts: `email_sent_at` and `phone_count` hold no address or number.
_PATTERNS = {
    meaning: re.compile(rf"(^|_)({words.replace('_', '_?')})(_?[0-9])?$")
    for meaning, words in _WORDS.items()
}


def personal_meaning(name: str) -> Meaning | None:
    if name == "name":
        return Meaning.FULL_NAME
    return next((meaning for meaning, pattern in _PATTERNS.items() if pattern.search(name)), None)


def is_identifier(name: str) -> bool:
    return re.search(r"(^|_)(id|key|code|no|number|ref|sku|uuid)$", name) is not None
