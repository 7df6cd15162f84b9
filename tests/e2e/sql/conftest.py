import pytest

from tests.support.sql_world import shared_world


@pytest.fixture
def world(admin):
    return shared_world(admin)
