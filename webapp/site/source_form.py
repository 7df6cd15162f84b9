"""The forms that add and change a source."""

from typing import Any

from pydantic import ValidationError
from pydantic.alias_generators import to_snake
from wtforms import Field, PasswordField, SelectField, StringField, TextAreaField

from lakedock.inbox.sources.config import Credentials, S3Location, SftpLocation, SourceConfig
from webapp.site.forms import EditForm, name_field

_LITERAL = {"spellcheck": "false", "autocapitalize": "none", "autocomplete": "off"}


def _text(label: str, description: str = "", default: str = "") -> Field:
    return StringField(label, description=description, default=default, render_kw=_LITERAL)


def _secret(label: str) -> Field:
    return PasswordField(label, render_kw={"autocomplete": "new-password"})


class SourceForm(EditForm):
    location_model: type[S3Location | SftpLocation]
    location_kind: str
    error_fields: dict[str, str]  # Where to show each code of error.

    name = name_field()
    place = SelectField("Files go to")
    pattern = _text("Name pattern", "Such as orders_*.csv. Capitals do not matter.", "*")
    schedule = _text(
        "Schedule", "In cron's five fields. 0 6 * * 1-5 is weekdays at 06:00.", "*/15 * * * *"
    )
    timezone = _text("Time zone", "Such as Europe/Oslo.", "UTC")
    settle_seconds = _text(
        "Seconds without a change", "A file is taken once it has stayed the same for so long.", "60"
    )

    def fields_of(self, model: type[Credentials | S3Location | SftpLocation]) -> list[Field]:
        return [self[name] for name in model.model_fields if name in self]

    @property
    def location_fields(self) -> list[Field]:
        return self.fields_of(self.location_model)

    @property
    def credential_fields(self) -> list[Field]:
        return self.fields_of(Credentials)

    def read(self, *, paused: bool = False) -> tuple[SourceConfig, Credentials | None] | None:
        """What was sent, if it is valid. Credentials are taken out, so that no page shows them."""
        secrets = _values(self.credential_fields)
        for field in self.credential_fields:
            field.data = ""
        if not self.sent:
            return None
        self.is_valid()  # The models' errors join these, so that all show at once.
        location = {"kind": self.location_kind, **_values(self.location_fields)}
        plain = _values([field for field in self if field.name in SourceConfig.model_fields])
        config = self._parse(SourceConfig, {**plain, "location": location, "paused": paused})
        credentials = self._parse(Credentials, secrets) if any(secrets.values()) else None
        if "host_key" in self and "PRIVATE" in location["host_key"].upper():
            self["host_key"].data = ""
        return None if self.errors else (config, credentials)

    def _parse(self, model: type[SourceConfig | Credentials], values: dict[str, Any]) -> Any:
        try:
            return model.model_validate(values)
        except ValidationError as error:
            for detail in error.errors():
                field = self[to_snake(str(detail["loc"][-1]))]
                if field.errors:
                    continue
                message = detail["msg"].removeprefix("Value error, ")
                self.add_error(
                    f"{message.replace('Input', field.label.text, 1).rstrip('.')}.", field.name
                )
            return None


class S3Form(SourceForm):
    location_model, location_kind = S3Location, "s3"
    error_fields = {  # noqa: RUF012
        "own_store": "bucket",
        "address_refused": "endpoint",
        "host_not_found": "endpoint",
        "invalid_credentials": "access_key_id",
    }

    bucket = _text("Bucket")
    prefix = _text("Prefix", "A directory, such as exports/orders. All below it is read.")
    region = _text("Region", default="us-east-1")
    endpoint = _text("Endpoint", "Only for a store other than Amazon S3, as https://HOST.")
    access_key_id = _text("Access key ID")
    secret_access_key = _secret("Secret access key")


class SftpForm(SourceForm):
    location_model, location_kind = SftpLocation, "sftp"
    error_fields = {  # noqa: RUF012
        "own_store": "directory",
        "address_refused": "host",
        "host_not_found": "host",
        "invalid_credentials": "password",
    }

    host = _text("Host")
    port = _text("Port", default="22")
    username = _text("User name")
    directory = _text("Directory", "Without it, the user's home. Subdirectories are not read.")
    host_key = TextAreaField(
        "Host key",
        description="The server's public key, or its SHA256: fingerprint. Get it from the vendor.",
        render_kw={"rows": 3, **_LITERAL},
    )
    password = _secret("Password")
    private_key = TextAreaField(
        "Private key",
        description="In place of the password, or as well. It must have no passphrase.",
        render_kw={"rows": 3, **_LITERAL},
    )


FORMS: dict[str, type[SourceForm]] = {"s3": S3Form, "sftp": SftpForm}


def _values(fields: list[Field]) -> dict[str, str]:
    return {field.name: str(field.data or "") for field in fields}
