import os

import pytest
from hypothesis import settings

CORES = sorted(os.sched_getaffinity(0))

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Empty at the start, and shared by pytest's workers."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    os.environ["HEPSIFT_CACHE"] = str(shared / "cache")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """Each of pytest's workers keeps to its own core, so a test starts each library only once."""
    if worker := os.environ.get("PYTEST_XDIST_WORKER"):
        own = [CORES[int(worker.removeprefix("gw")) % len(CORES)]]
        os.sched_setaffinity(0, CORES if item.get_closest_marker("all_cores") else own)
