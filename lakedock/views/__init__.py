"""Saved views: an analyst's query, stored as tables that are rebuilt when its sources change."""

from lakedock.access.views import visible_views
from lakedock.views.saving import create_view, delete_view, rebuild_view, update_view
from lakedock.views.state import (
    ViewStatus,
    builds_of,
    lineage_of,
    require_open,
    statuses_of,
    view_for,
)
