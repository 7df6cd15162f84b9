"""Saved views: an analyst's query, stored as tables that are rebuilt when its sources change."""

from lakedock.access.views import visible_views
from lakedock.views.dependents import readers_of
from lakedock.views.ordering import order_of
from lakedock.views.saving import (
    RepeatsError,
    ViewChange,
    create_view,
    delete_view,
    plan_change,
    rebuild_view,
    require_no_repeats,
    update_view,
)
from lakedock.views.sharing import share_view, shares_of, unshare_view
from lakedock.views.state import (
    ViewState,
    ViewStatus,
    builds_of,
    lineage_of,
    own_view,
    require_open,
    states_of,
    view_for,
)
