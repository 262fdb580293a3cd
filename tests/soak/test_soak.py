"""A brief soak. `make soak` is the long one."""

import pytest
from soak.driver import configuration, soak

JOBS = 10_000


@pytest.mark.parametrize("poll_microseconds", [0, 100])
def test_a_brief_soak(new_daemon, device, poll_microseconds):
    daemon = new_daemon(f"{configuration(JOBS)}\npoll_microseconds = {poll_microseconds}")
    soak(daemon.start(), device, JOBS, kills=10, seed=1)
