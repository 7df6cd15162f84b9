"""A real OpenID Connect provider for tests: Keycloak, on loopback."""

import json
import os
import secrets
import signal
import subprocess
import tarfile
from contextlib import contextmanager, suppress

import httpx

from lakedock_cli.stack.install import jars, java_home
from tests.support.seaweed import free_ports
from tests.support.site import PASSWORD
from tests.support.waiting import wait_for

KEYCLOAK = jars.Jar(
    "org.keycloak",
    "keycloak-quarkus-dist",
    "26.7.3",
    "77657f30b7e90d70f727712ce1c967f430fd6a5e9f458d32d8c6df0635345f47",
    extension="tar.gz",
)
CLIENTS = ("lakedock", "sparing")  # The second gets a person's groups only as user information.


class Keycloak:
    """The realm `staff`. `people` maps each user's name to their fields, as Keycloak names them."""

    def __init__(self, directory, site_url, people):
        self._directory, self._site_url, self._people = directory, site_url, people
        [self._port] = free_ports(1)
        self._secret = secrets.token_hex(16)
        self._process = None
        self.issuer = f"http://127.0.0.1:{self._port}/realms/staff"
        self.settings = {
            "LAKEDOCK_OIDC_ISSUER": self.issuer,
            "LAKEDOCK_OIDC_CLIENT_ID": CLIENTS[0],
            "LAKEDOCK_OIDC_CLIENT_SECRET": self._secret,
        }

    def start(self):
        with tarfile.open(jars.fetch(KEYCLOAK, java_home())) as archive:
            archive.extractall(self._directory, filter="data")
        home = self._directory / f"keycloak-{KEYCLOAK.version}"
        (home / "data/import").mkdir(parents=True)
        (home / "data/import/staff-realm.json").write_text(json.dumps(self._realm()))
        command = [home / "bin/kc.sh", "start-dev", "--import-realm", "--cache=local"]
        command += ["--http-host=127.0.0.1", f"--http-port={self._port}"]
        environment = {
            "PATH": os.environ["PATH"],
            "JAVA_HOME": str(java_home()),
            "JAVA_OPTS_APPEND": "-XX:TieredStopAtLevel=1 -Xmx512m",
        }
        with (self._directory / "keycloak.log").open("ab") as log:
            self._process = subprocess.Popen(
                command, env=environment, stdout=log, stderr=log, start_new_session=True
            )
        wait_for(self._is_ready, 600, interval=1, what="Keycloak")

    def stop(self):
        if self._process and self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()

    def _realm(self):
        password = [{"type": "password", "value": PASSWORD}]
        usual = {"enabled": True, "emailVerified": True, "firstName": "A", "lastName": "B"}
        groups = {group for fields in self._people.values() for group in fields.get("groups", ())}
        return {
            "realm": "staff",
            "enabled": True,
            "groups": [{"name": name} for name in groups],
            "clients": [self._client(name) for name in CLIENTS],
            "users": [
                usual | {"username": name, "credentials": password} | fields
                for name, fields in self._people.items()
            ],
        }

    def _client(self, name):
        groups = {
            "claim.name": "groups",
            "full.path": "false",
            "id.token.claim": json.dumps(name == CLIENTS[0]),
            "userinfo.token.claim": "true",
        }
        mapper = {"protocol": "openid-connect", "protocolMapper": "oidc-group-membership-mapper"}
        return {
            "clientId": name,
            "secret": self._secret,
            "redirectUris": [f"{self._site_url}/sso/callback"],
            "attributes": {"pkce.code.challenge.method": "S256"},  # It refuses a flow without.
            "protocolMappers": [{"name": "groups", "config": groups, **mapper}],
        }

    def _is_ready(self):
        assert self._process.poll() is None, (self._directory / "keycloak.log").read_text()[-2000:]
        with suppress(httpx.TransportError):
            return httpx.get(self.issuer, trust_env=False).is_success
        return False


@contextmanager
def running_keycloak(directory, site_url, people):
    keycloak = Keycloak(directory, site_url, people)
    try:
        keycloak.start()
        yield keycloak
    finally:
        keycloak.stop()
