import pytest

from tests.support.layers import load_layers


@pytest.fixture
def load(spark, tmp_path_factory):
    """`load(csv, ..., terms=contract)` gives the layers of a folder with these files."""

    def load(*texts, **options):
        return load_layers(spark, tmp_path_factory.mktemp("files"), *texts, **options)

    return load
