"""The few calls that Lakedock makes to Airflow's REST API."""

from http import HTTPStatus
from typing import Any
from urllib.parse import quote

import httpx

from lakedock.settings import Settings


class Airflow:
    """Every method raises httpx.HTTPError when Airflow cannot answer."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._http = httpx.Client(base_url=settings.airflow_url, timeout=20, trust_env=False)

    def trigger(self, dag_id: str, run_id: str, conf: dict[str, str]) -> None:
        body = {"dag_run_id": run_id, "logical_date": None, "conf": conf}
        answer = self._send("POST", f"/api/v2/dags/{dag_id}/dagRuns", body)
        if answer.status_code != HTTPStatus.CONFLICT:  # An earlier try got through.
            answer.raise_for_status()

    def run_state(self, dag_id: str, run_id: str) -> str | None:
        """`queued`, `running`, `success` or `failed`; None if there is no such run."""
        answer = self._send("GET", f"/api/v2/dags/{dag_id}/dagRuns/{quote(run_id, safe='')}")
        if answer.status_code == HTTPStatus.NOT_FOUND:
            return None
        return str(answer.raise_for_status().json()["state"])

    def is_paused(self, dag_id: str) -> bool:
        return bool(self.call("GET", f"/api/v2/dags/{dag_id}")["is_paused"])

    def call(self, method: str, path: str, body: Any = None) -> Any:
        return self._send(method, path, body).raise_for_status().json()

    def close(self) -> None:
        self._http.close()

    def _send(self, method: str, path: str, body: Any = None) -> httpx.Response:
        answer = self._http.request(method, path, json=body)
        if answer.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            self._sign_in()
            answer = self._http.request(method, path, json=body)
        return answer

    def _sign_in(self) -> None:
        self._http.headers.pop("Authorization", None)
        credentials = {
            "username": self._settings.airflow_user,
            "password": self._settings.airflow_password.get_secret_value(),
        }
        answer = self._http.post("/auth/token", json=credentials).raise_for_status()
        self._http.headers["Authorization"] = f"Bearer {answer.json()['access_token']}"
