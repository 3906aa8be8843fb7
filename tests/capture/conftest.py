import pytest

from tests.capture.stand_ins import Bench


@pytest.fixture
def bench(tmp_path, monkeypatch):
    """A working folder, and a PATH that holds nothing but stand-ins."""
    made = Bench(tmp_path)
    monkeypatch.chdir(made.work)
    monkeypatch.setenv("PATH", str(made.bin))
    for name in ("NSYS_PATH", "CUDA_HOME", "CUDA_PATH", "PYTHON_EXEC", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("advisor.read.nsight.programs.install_folders", list)
    monkeypatch.setattr("advisor.capture.machine.install_folders", list)
    return made
