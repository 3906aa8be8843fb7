"""Outside programs that some tests need. They may be absent on a developer's machine, but not in CI."""

import os
import shutil

import pytest

from advisor.read.nsight.programs import find_nsys


def absent(reason):
    if os.environ.get("CI"):
        pytest.fail(f"{reason}; CI must install it")
    pytest.skip(reason)


def require(program):
    return shutil.which(program) or absent(f"{program} is not on the PATH")


def require_nsys():
    return next(iter(find_nsys()), None) or absent("no nsys was found; set NSYS_PATH")
