"""Template filters and functions that format numbers, times and URLs."""

import json
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote, urlencode

from flask import Flask, g, request
from flask_wtf.csrf import generate_csrf

from lakedock.access import Action, may
from lakedock.schema.wording import counted
from lakedock.settings import get_settings
from webapp.site.base import folder_url
from webapp.site.wording import described_settings, plain_words, type_label

_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60))


def init_app(app: Flask) -> None:
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    for template_filter in (
        number,
        counted,
        utc_time,
        ago,
        percent,
        as_text,
        plain_words,
        type_name,
    ):
        app.add_template_filter(template_filter)
    for helper in (can, folder_url, url_with, airflow_run_url, get_settings, described_settings):
        app.add_template_global(helper)
    app.add_template_global(generate_csrf, "csrf_token")


def can(action: str) -> bool:
    return "actor" in g and may(g.actor, Action[action])


def type_name(type: str) -> str:
    """Those who write SQL need a type's name in SQL. Everyone else gets everyday words."""
    return type if can("QUERY") else type_label(type)


def url_with(**changes: Any) -> str:
    """This page's address with some parameters changed. None removes one."""
    query = request.args.to_dict(flat=False) | changes
    kept = urlencode({key: value for key, value in query.items() if value is not None}, doseq=True)
    return quote(request.script_root + request.path) + (f"?{kept}" if kept else "")


def airflow_run_url(dag_id: str, run_id: str) -> str:
    settings = get_settings()
    base = (settings.airflow_public_url or settings.airflow_url).rstrip("/")
    return f"{base}/dags/{quote(dag_id, safe='')}/runs/{quote(run_id, safe='')}"


def number(value: int) -> str:
    return f"{value:,}"


def percent(share: float) -> str:
    """Format a share, without rounding a small one to 0% or a large one to 100%."""
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def utc_time(at: datetime) -> str:
    at = at.astimezone(UTC)
    return f"{at.day} {at:%b %Y, %H:%M:%S} UTC"


def ago(at: datetime) -> str:
    seconds = (datetime.now(UTC) - at).total_seconds()
    if seconds > 30 * 86400:
        return utc_time(at).partition(",")[0]
    for unit, length in _UNITS:
        if seconds >= length:
            return f"{counted(int(seconds // length), unit)} ago"
    return "just now"
