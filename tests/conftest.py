import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Tests run side by side, so threads inside each would only get in one another's way.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="module", params=["machine code", "interpreted"])
def both_paths(request):
    """Run a module's tests with and without the extra `fast`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ME314_FAST", "1" if request.param == "machine code" else "0")
        yield
