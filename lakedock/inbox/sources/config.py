"""What an admin says about a source. The API and the pages both check it with these models."""

import re
from datetime import UTC, datetime
from typing import Annotated, Literal
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter, field_validator
from pydantic.alias_generators import to_camel

from lakedock.errors import InvalidError
from lakedock.inbox.sftp.public_keys import one_line, read_public_keys
from lakedock.registry.folders import MAX_NAME

_HOST = r"[a-z0-9_]([a-z0-9_.-]{0,251}[a-z0-9])?"
_IPV6 = r"[0-9a-f]{0,4}(:[0-9a-f.]{0,15}){2,7}"
_FINGERPRINT = re.compile(r"SHA256:[A-Za-z0-9+/]{43}")


def _matching(pattern: str, advice: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(advice)
        return text

    return AfterValidator(check)


class _Model(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        extra="forbid",
        str_strip_whitespace=True,
        hide_input_in_errors=True,
    )


class S3Location(_Model):
    kind: Literal["s3"]
    bucket: Annotated[
        str, _matching(r"[a-z0-9][a-z0-9._-]{1,62}", "Give the bucket's name alone, without s3://.")
    ]
    prefix: str = Field(default="", max_length=1000, description="A directory in the bucket.")
    region: Annotated[
        str, _matching(r"[a-z0-9]+(-[a-z0-9]+)*", "Give a region such as eu-west-1.")
    ] = "us-east-1"
    endpoint: str = Field(default="", description="Only for a store other than Amazon S3.")

    @field_validator("prefix")
    @classmethod
    def _as_directory(cls, prefix: str) -> str:
        prefix = prefix.strip("/")
        if prefix and {"", ".", ".."} & set(prefix.split("/")):
            raise ValueError("Give a directory such as exports/orders, without . or .. in it.")
        return f"{prefix}/" if prefix else ""

    @field_validator("endpoint")
    @classmethod
    def _check_endpoint(cls, url: str) -> str:
        url = url.lower().rstrip("/")
        found = re.fullmatch(rf"https?://({_HOST}|\[{_IPV6}\])(:(?P<port>[1-9]\d{{0,4}}))?", url)
        if url and not (found and int(found["port"] or 0) < 65536 and urlsplit(url).hostname):
            raise ValueError("Give the endpoint as https://HOST or https://HOST:PORT.")
        return re.sub(r"^(https:.*):443$|^(http:.*):80$", r"\1\2", url)

    @property
    def url(self) -> str:
        return self.endpoint or f"https://s3.{self.region}.amazonaws.com"

    @property
    def address(self) -> tuple[str, int]:
        url = urlsplit(self.url)
        return url.hostname or "", url.port or (443 if url.scheme == "https" else 80)

    @property
    def server(self) -> tuple[object, ...]:
        """Who gets to see the credentials."""
        return self.kind, self.endpoint

    def __str__(self) -> str:
        return f"s3://{self.bucket}/{self.prefix}"


class SftpLocation(_Model):
    kind: Literal["sftp"]
    host: Annotated[
        str,
        _matching(
            f"(?ai){_HOST}|{_IPV6}", "Give the host's name alone, such as sftp.acme.example."
        ),
    ]
    port: int = Field(default=22, gt=0, lt=65536)
    username: Annotated[str, _matching(r".{1,200}", "Enter the user name.")]
    directory: str = Field(default="", max_length=1000, description="By default, the user's home.")
    host_key: str = Field(description="The server's public key, or its SHA256 fingerprint.")

    @field_validator("host_key")
    @classmethod
    def _read_host_key(cls, text: str) -> str:
        try:
            pins = [one_line(key) for key in read_public_keys(text)] or _FINGERPRINT.findall(text)
        except InvalidError as error:
            raise ValueError(error.message) from None
        if not pins:
            raise ValueError(
                "Give the server's host key, as `ssh-keyscan HOST` prints it, or its fingerprint, "
                "which starts with SHA256:."
            )
        return "\n".join(dict.fromkeys(pins))

    @property
    def public_keys(self) -> list[str]:
        return [pin for pin in self.host_key.splitlines() if not _FINGERPRINT.fullmatch(pin)]

    @property
    def fingerprints(self) -> list[str]:
        keys = read_public_keys("\n".join(self.public_keys))
        return [key.get_fingerprint() for key in keys] or self.host_key.splitlines()

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port

    @property
    def server(self) -> tuple[object, ...]:
        """Who gets to see the credentials."""
        return self.kind, self.address, self.host_key

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"sftp://{self.username}@{host}:{self.port}/{self.directory.lstrip('/')}"


Location = Annotated[S3Location | SftpLocation, Field(discriminator="kind")]
LOCATION: TypeAdapter[Location] = TypeAdapter(Location)


class Credentials(_Model):
    """Both keys for S3. A password, a private key or both for SFTP."""

    model_config = ConfigDict(str_strip_whitespace=False)

    access_key_id: str = Field(default="", max_length=1000, repr=False)
    secret_access_key: str = Field(default="", max_length=1000, repr=False)
    password: str = Field(default="", max_length=1000, repr=False)
    private_key: str = Field(default="", max_length=20_000, repr=False)

    @field_validator("access_key_id", "secret_access_key")
    @classmethod
    def _check_key(cls, key: str) -> str:
        if not re.fullmatch(r"[!-~]*", key := key.strip()):
            raise ValueError("Give the key as it was issued, without spaces or accents.")
        return key

    @field_validator("private_key")
    @classmethod
    def _check_private_key(cls, text: str) -> str:
        import asyncssh  # This is slow to import, and the site seldom needs it.

        try:
            return text and asyncssh.import_private_key(text.strip()).export_private_key().decode()
        except ValueError:
            raise ValueError(
                "Give a whole private key in OpenSSH's form or PEM, without a passphrase."
            ) from None

    def check_fit(self, location: Location) -> None:
        keys, logins = (
            (self.access_key_id, self.secret_access_key),
            (self.password, self.private_key),
        )
        # Without both keys, boto3 would look for the machine's own.
        if isinstance(location, S3Location) and (not all(keys) or any(logins)):
            raise InvalidError(
                "An S3 source needs an access key ID and its secret access key.",
                code="invalid_credentials",
            )
        if isinstance(location, SftpLocation) and (not any(logins) or any(keys)):
            raise InvalidError(
                "An SFTP source needs a password or a private key.", code="invalid_credentials"
            )


class SourceConfig(_Model):
    name: Annotated[
        str, _matching(f".{{1,{MAX_NAME}}}", f"Enter a name of 1 to {MAX_NAME} characters.")
    ]
    location: Location
    pattern: Annotated[
        str, _matching(r".{1,200}", "Give a pattern such as orders_*.csv, or * for every file.")
    ] = "*"
    schedule: str = Field(default="*/15 * * * *", max_length=200, description="Cron's five fields.")
    timezone: str = "UTC"
    settle_seconds: int = Field(
        default=60, ge=1, le=86_400, description="How long a file must stay unchanged."
    )
    paused: bool = False

    @field_validator("schedule")
    @classmethod
    def _check_schedule(cls, schedule: str) -> str:
        try:
            is_valid = len(schedule.split()) == 5 and next_time(schedule, "UTC", datetime.now(UTC))
        except (CronSimError, ValueError, TypeError, StopIteration):
            is_valid = False
        if not is_valid:
            raise ValueError(
                "Give the five fields of cron, such as */15 * * * * for every quarter of an hour, "
                "or 0 6 * * 1-5 for weekdays at 06:00."
            )
        return " ".join(schedule.split())

    @field_validator("timezone")
    @classmethod
    def _check_timezone(cls, name: str) -> str:
        if name not in available_timezones() - {"localtime", "Factory"}:
            raise ValueError("Give a time zone such as Europe/Oslo or UTC.")
        return name


def next_time(schedule: str, timezone: str, after: datetime) -> datetime:
    times = CronSim(schedule, after.astimezone(ZoneInfo(timezone)))
    # In the hour that the clocks repeat, a later time on the wall can be an earlier one.
    return next(at for each in times if (at := each.astimezone(UTC)) > after)
