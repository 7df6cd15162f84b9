"""Sends one email, as plain text, through the operator's SMTP server."""

import smtplib
import ssl
import uuid
from contextlib import closing, suppress
from email.headerregistry import Address
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate
from urllib.parse import urlsplit

from lakedock.alerts.wording import one_line
from lakedock.errors import ConflictError
from lakedock.settings import get_settings

_TIMEOUT_SECONDS = 20
_SUBJECT_LENGTH = 200
_PORTS = {"starttls": 587, "tls": 465, "none": 25}


class MailError(ConflictError):
    code = "email_not_sent"


def is_set_up() -> bool:
    """Every email has a link, so it takes the site's address too."""
    return bool(get_settings().smtp_host and get_settings().site_url)


def send(to: str, subject: str, text: str, *, id: str | None = None) -> None:
    """Give the same `id` on a retry, so that a mailbox can drop a second copy."""
    if not is_set_up():
        raise MailError("Email is off. Set LAKEDOCK_SMTP_HOST and LAKEDOCK_SITE_URL.")
    sender = _sender()
    message = EmailMessage(SMTP.clone(cte_type="7bit"))
    message["From"], message["To"] = sender, to
    # The library decodes =?...?= in a header, and that can spell a line break.
    subject = one_line(subject).replace("=?", "= ?")
    is_long = len(subject) > _SUBJECT_LENGTH
    message["Subject"] = f"{subject[:_SUBJECT_LENGTH]}…" if is_long else subject
    message["Date"] = formatdate()
    message["Message-ID"] = f"<{id or uuid.uuid4().hex}@{sender.domain}>"
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(text)
    try:
        _submit(message, sender.addr_spec, to)
    except smtplib.SMTPRecipientsRefused as error:
        raise _refusal(*error.recipients[to]) from None
    except smtplib.SMTPResponseException as error:
        raise _refusal(error.smtp_code, error.smtp_error) from None
    except (OSError, UnicodeError) as error:
        raise MailError(f"The mail server could not be used: {one_line(str(error))}") from None


def _sender() -> Address:
    """A mail parser would take `Acme, Inc. <data@example.com>` for two addresses."""
    settings = get_settings()
    given = settings.smtp_from or f"Lakedock <lakedock@{urlsplit(settings.site_url).hostname}>"
    name, _, address = given.removesuffix(">").rpartition("<")
    user, _, domain = address.rpartition("@")
    return Address(name.strip(' "'), user, domain)


def _submit(message: EmailMessage, sender: str, to: str) -> None:
    settings = get_settings()
    host, security = settings.smtp_host, settings.smtp_security
    port = settings.smtp_port or _PORTS[security]
    tls = ssl.create_default_context()
    with closing(
        smtplib.SMTP_SSL(host, port, timeout=_TIMEOUT_SECONDS, context=tls)
        if security == "tls"
        else smtplib.SMTP(host, port, timeout=_TIMEOUT_SECONDS)
    ) as server:
        if security == "starttls":
            server.starttls(context=tls)  # This raises if the server does not offer it.
        if settings.smtp_user:
            server.login(settings.smtp_user, settings.smtp_password.get_secret_value())
        server.send_message(message, sender, [to])
        with suppress(OSError):  # The message has been taken, so it must not be sent again.
            server.quit()


def _refusal(code: int, reply: bytes | str) -> MailError:
    text = reply.decode(errors="replace") if isinstance(reply, bytes) else reply
    return MailError(f"The mail server answered {code} {one_line(text)[:300]}")
