"""A brief soak. `make soak` is the long one."""

from soak.driver import configuration, soak

JOBS = 20_000


def test_a_brief_soak(new_daemon, device):
    soak(new_daemon(configuration(JOBS)).start(), device, JOBS, kills=16, seed=1)
