from types import SimpleNamespace

import pytest

from endgrain.basics.errors import EndgrainError
from endgrain.local.health import check
from endgrain.running.settings import Settings


@pytest.mark.parametrize("kind", ["api", "flower"])
def test_a_health_check_names_the_port_that_is_not_set(kind):
    backend = SimpleNamespace(settings=Settings(api_port=None, flower_port=None))
    with pytest.raises(EndgrainError, match=f"ENDGRAIN_{kind.upper()}_PORT is not set"):
        check(backend, kind, kind)
