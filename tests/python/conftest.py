import pytest
import silt


@pytest.fixture
def house(tmp_path):
    return tmp_path / "warehouse"


@pytest.fixture
def connection(house):
    opened = silt.connect(house)
    yield opened
    opened.close()
