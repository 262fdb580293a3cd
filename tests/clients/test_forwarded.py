"""The C library and metalctl through a forwarded socket. The cases are in forwarded_cases.c."""

import numpy as np
import pytest
from support.daemons import BUILD
from support.forwarder import forwarded


@pytest.fixture
def environment(shared_daemon):
    with forwarded(shared_daemon) as path:
        yield {"METALD_SOCKET": str(path)}


@pytest.mark.parametrize("name", ["jobs_run", "resident_arrays_are_copied_but_not_mapped"])
def test_case(shared_daemon, environment, name):
    done = shared_daemon.execute(BUILD / "tests" / "forwarded_cases", name, env=environment)
    assert done.stdout + done.stderr == ""


def test_metalctl_moves_large_files(metalctl, environment):
    values = np.arange(6_000_000, dtype=np.int32)
    np.save("in.npy", values)
    metalctl("run", "add", "in.npy", "1", "-o", "out.npy", env=environment)
    assert np.array_equal(np.load("out.npy"), values + 1)
