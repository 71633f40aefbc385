import pytest

from lombard.search.decode import Search
from tests.search.engines import Engine, require_k2


@pytest.fixture(params=Search, ids=lambda search: search.name)
def engine(request, device):
    if request.param is Search.k2:
        require_k2()
    return Engine(request.param, device.type)
