import pytest

from lakedock.readers import content
from lakedock.settings import get_settings


@pytest.fixture
def set_limits(monkeypatch):
    def apply(**limits):
        for name, value in limits.items():
            monkeypatch.setenv(name if name.isupper() else f"LAKEDOCK_{name.upper()}", str(value))
        get_settings.cache_clear()

    yield apply
    monkeypatch.undo()
    get_settings.cache_clear()


@pytest.fixture
def set_chunk_size(monkeypatch):
    """Small chunks take a small file through the bulk path, and put an edge in every place."""
    return lambda size: monkeypatch.setattr(content, "CHUNK_BYTES", size)
