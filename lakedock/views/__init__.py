"""Saved views: an analyst's query, stored as tables that are rebuilt when its sources change."""

from lakedock.access.views import visible_views
from lakedock.views.saving import create_view, delete_view, rebuild_view, update_view
from lakedock.views.state import (
    ViewStatus,
    builds_of,
    links_of,
    require_open,
    statuses_of,
    view_for,
)

__all__ = [
    "ViewStatus",
    "builds_of",
    "create_view",
    "delete_view",
    "links_of",
    "rebuild_view",
    "require_open",
    "statuses_of",
    "update_view",
    "view_for",
    "visible_views",
]
