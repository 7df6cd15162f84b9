"""Health and metrics routes. Both are public, so they name no vendor, user or address."""

from flask import Response
from flask_openapi import APIBlueprint
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import Field

from lakedock.errors import InvalidError
from lakedock.health import CHECKS, check_health
from webapp.api.base import Error, Model, content, respond
from webapp.auth import public
from webapp.metrics import RegistryMetrics

api = APIBlueprint("api_health", __name__, abp_tags=[{"name": "health"}])


class HealthParams(Model):
    only: str | None = Field(
        None,
        description=f"Some of {', '.join(CHECKS)}, with commas. Uploads need only the first two.",
        examples=["registry,raw"],
    )


class Health(Model):
    healthy: bool
    checks: dict[str, bool]


@api.get("/healthz", operation_id="getHealth", responses={200: Health, 422: Error, 503: Health})
@public
def get_health(query: HealthParams) -> Response:
    """Check each dependency. The status is 503 unless all are healthy."""
    names = set(query.only.split(",") if query.only else CHECKS)
    if not names <= CHECKS.keys():
        raise InvalidError(f"only: choose among {', '.join(CHECKS)}.")
    checks = check_health([name for name in CHECKS if name in names])
    healthy = all(checks.values())
    return respond(Health(healthy=healthy, checks=checks), 200 if healthy else 503)


@api.get(
    "/metrics",
    operation_id="getMetrics",
    responses={200: content("text/plain"), 422: Error, 503: Error},
)
@public
def get_metrics() -> Response:
    """Read metrics in Prometheus's text format."""
    return Response(generate_latest(RegistryMetrics()), content_type=CONTENT_TYPE_LATEST)
