"""Views that are entered as built, for tests whose subject is who may read them."""

from datetime import UTC, datetime

from lakedock.registry.db import transaction
from lakedock.registry.views import load_graph, source_folders
from lakedock.views.runs import dropped_upstream
from registry_schema import View
from tests.support.api import random_code


def built_view(owner_id, *sources, run=None, **fields):
    with transaction() as session:
        folders = sorted(source_folders(session, sources))
        built = {"id": random_code(), "version": 1, "columns": ["id"], "folders": folders}
        built["dropped_upstream"] = dropped_upstream(load_graph(session), sources)
        defaults = {
            "sql": f"SELECT * FROM {', '.join(sources)}",
            "built_at": datetime.now(UTC),
            "holds": folders,
            "runs": [built | (run or {})],
        }
        view = View(
            name=random_code("view"),
            owner_id=owner_id,
            sources=list(sources),
            auto_refresh=False,
            **defaults | fields,
        )
        session.add(view)
    return view
