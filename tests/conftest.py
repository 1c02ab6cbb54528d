import signal

import matplotlib.pyplot as plt
import pytest
from hypothesis import HealthCheck, settings

# Property tests draw the same examples on every run.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def no_windows():
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.fixture(autouse=True, scope="session")
def ctrl_c():
    """A shell starts a background job with SIGINT ignored, and the tests of Ctrl-C need it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)
