import os
import signal

import pytest
from click.testing import CliRunner

from advisor.cli.main import advisor
from advisor.core.allocator import tune_memory
from tests.exports import Export

tune_memory()  # as the command does
# A shell starts a background job with SIGINT ignored, which the programs that tests interrupt would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Each command that a test starts would compile advisor anew.


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    """No test reads or fills the user's cache."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("ADVISOR_CACHE_DIR", str(folder))
    return folder


@pytest.fixture
def export(tmp_path):
    return Export(tmp_path / "report.sqlite")


@pytest.fixture
def run_advisor(tmp_path, monkeypatch):
    """Runs the command line in this process, from an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(advisor, list(map(str, arguments)), catch_exceptions=False)
