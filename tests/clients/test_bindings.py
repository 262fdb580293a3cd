"""The part of libmetald that is for other languages. The cases are in binding_cases.c."""

import pytest
from support.daemons import BUILD


@pytest.mark.parametrize(
    "name",
    [
        "a_request_is_a_job",
        "a_wait_gives_up",
        "a_source_is_flattened",
        "memory_outlasts_its_client",
    ],
)
def test_case(daemon, name):
    done = daemon.execute(BUILD / "tests" / "binding_cases", name)
    assert done.stdout + done.stderr == ""
