import pytest

from tests.support.programs import create_database


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """With no tables yet, since these tests are about making them."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/test.db"
    return create_database(request.getfixturevalue("postgresql"))
