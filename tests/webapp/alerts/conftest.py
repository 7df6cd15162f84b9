from contextlib import ExitStack, closing

import pytest
import trustme
from sqlalchemy import delete

from lakedock.registry.db import transaction
from registry_schema import Event, Invitation, Recipient, Webhook
from tests.support.alerts import SITE_URL
from tests.support.pipeline import settings_with
from tests.support.receivers import MailServer, Receiver, tls_of


@pytest.fixture(scope="session")
def authority():
    return trustme.CA()


@pytest.fixture(autouse=True)
def clean_slate(site, authority):
    with (
        authority.cert_pem.tempfile() as trusted,
        settings_with(
            SSL_CERT_FILE=trusted, LAKEDOCK_SITE_URL=SITE_URL, LAKEDOCK_OUTBOUND_ALLOW="127.0.0.1"
        ),
    ):
        yield
    with transaction() as session:
        for table in (Webhook, Event, Invitation, Recipient):
            session.execute(delete(table))


@pytest.fixture
def new_receiver():
    with ExitStack() as opened:
        yield lambda **options: opened.enter_context(closing(Receiver(**options)))


@pytest.fixture
def receiver(new_receiver):
    return new_receiver()


@pytest.fixture
def mail(authority):
    with closing(MailServer(tls_of(authority))) as server, settings_with(**server.settings):
        yield server


@pytest.fixture
def folder(site):
    return site.folder()


@pytest.fixture
def vendor(site, folder):
    return site.person("vendor", vendor=folder.vendor)


@pytest.fixture
def analyst(site, folder):
    person = site.person("analyst")
    person.grant = site.grant(person, folder.vendor)
    return person
