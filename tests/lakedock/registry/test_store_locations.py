import io
from contextlib import contextmanager

import pytest
from sqlalchemy import select

from lakedock.errors import ConflictError
from lakedock.registry.db import transaction
from lakedock.registry.store_locations import bind_stores
from lakedock.storage import raw_store
from registry_schema import File, SharedValue
from tests.support.pipeline import settings_with


@contextmanager
def moved(pipeline, **settings):
    """A session that commits nothing, of a registry that has a file."""
    with transaction() as session:
        bind_stores(session)
    pipeline.upload(pipeline.make_folder(), "a\n1\n")
    with settings_with(**settings), transaction() as session:
        yield session
        session.rollback()


@pytest.mark.parametrize("setting", ["LAKEDOCK_RAW_URL", "LAKEDOCK_WAREHOUSE_URL"])
def test_store_that_lacks_the_data_is_refused(pipeline, tmp_path, setting):
    with (
        moved(pipeline, **{setting: f"file://{tmp_path}"}) as session,
        pytest.raises(ConflictError, match=f"{setting} is now"),
    ):
        bind_stores(session)


def test_raw_bucket_may_move_with_the_originals_that_are_left(pipeline, tmp_path):
    pipeline.receive(pipeline.make_folder(), b"a\n2\n")
    with moved(pipeline, LAKEDOCK_RAW_URL=f"file://{tmp_path}/") as session:
        *others, shredded = session.scalars(select(File).order_by(File.uploaded_at))
        shredded.folder.frozen_at = shredded.uploaded_at
        for file in others:
            raw_store().put(file.key, io.BytesIO(b"x"))
        bind_stores(session)
        assert session.get_one(SharedValue, "raw_url").value == f"file://{tmp_path}"
