"""The few calls that Lakedock makes to Airflow's REST API."""

import ssl
from functools import cache
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

import httpx

from lakedock.settings import Settings


@cache
def _authorities() -> ssl.SSLContext:
    # Told to ignore the environment's proxies, httpx would ignore SSL_CERT_FILE too.
    return ssl.create_default_context()


class Airflow:
    """Every method raises httpx.HTTPError when Airflow cannot answer."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._http = httpx.Client(
            base_url=settings.airflow_url, timeout=20, trust_env=False, verify=_authorities()
        )

    def trigger(self, dag_id: str, run_id: str, conf: dict[str, str]) -> None:
        body = {"dag_run_id": run_id, "logical_date": None, "conf": conf}
        response = self._send("POST", f"/api/v2/dags/{dag_id}/dagRuns", body)
        # A conflict means that an earlier try already created the run.
        if response.status_code != HTTPStatus.CONFLICT:
            response.raise_for_status()

    def run_state(self, dag_id: str, run_id: str) -> str | None:
        """`queued`, `running`, `success` or `failed`; None if there is no such run."""
        response = self._send("GET", f"/api/v2/dags/{dag_id}/dagRuns/{quote(run_id, safe='')}")
        if response.status_code == HTTPStatus.NOT_FOUND:
            return None
        return str(response.raise_for_status().json()["state"])

    def is_paused(self, dag_id: str) -> bool:
        return bool(self.call("GET", f"/api/v2/dags/{dag_id}")["is_paused"])

    def call(self, method: str, path: str, body: Any = None) -> Any:
        return self._send(method, path, body).raise_for_status().json()

    def close(self) -> None:
        self._http.close()

    def _send(self, method: str, path: str, body: Any = None) -> httpx.Response:
        response = self._http.request(method, path, json=body)
        if response.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            self._sign_in()
            response = self._http.request(method, path, json=body)
        return response

    def _sign_in(self) -> None:
        self._http.headers.pop("Authorization", None)
        credentials = {
            "username": self._settings.airflow_user,
            "password": self._settings.airflow_password.get_secret_value(),
        }
        response = self._http.post("/auth/token", json=credentials).raise_for_status()
        self._http.headers["Authorization"] = f"Bearer {response.json()['access_token']}"
