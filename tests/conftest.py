import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Kept beside the checkout, so that tests neither fill the user's cache nor compile everything each time.
os.environ.setdefault("KERNELRACE_CACHE", str(Path(__file__).parents[1] / ".kernelrace_cache"))

os.environ["KERNELRACE_ROUNDS"] = "2"  # most tests are not about the rounds

settings.register_profile(
    "seeded",
    derandomize="KERNELRACE_EXAMPLES" not in os.environ,
    max_examples=int(os.environ.get("KERNELRACE_EXAMPLES", 25)),
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
pytest.register_assert_rewrite("support")


@pytest.fixture
def all_rounds(monkeypatch):
    monkeypatch.delenv("KERNELRACE_ROUNDS")


@pytest.fixture
def write(tmp_path):
    """Write text or bytes to a file of this test's own, and return its path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
