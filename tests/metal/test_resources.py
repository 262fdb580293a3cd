"""Textures and pointers on a Metal device that lacks something."""

import numpy as np
import pytest
from support.checks import assert_same, refused, source
from support.daemons import BUILD

LIBRARY = BUILD / "tests" / "metal" / "libmetal-standin.so"
pytestmark = pytest.mark.skipif(not LIBRARY.exists(), reason="the stand-in was not built")

COUNTS = np.ones((2, 3), np.uint32)
BALANCES = np.ones((2, 3), np.int32)


def test_what_the_gpu_lacks_is_refused_and_the_worker_goes_on(new_daemon):
    daemon = new_daemon(METALD_METAL_RUNTIME=str(LIBRARY))
    faults = daemon.home / "standin-faults"
    faults.write_text("low-tiers\nno-texture-memory\n")
    with daemon.start().connect("metal") as client:

        def count_up(counts):
            return client.run("count_up", [counts, BALANCES], source=source("textures"))["counts"]

        with refused("out_of_memory", "texture"):
            count_up(COUNTS)
        faults.write_text("low-tiers\n")
        with refused("bad_argument", "texture(0)", "read_write", "4 channels of 32 bits"):
            count_up(np.ones((2, 3, 4), np.uint32))
        with refused("bad_argument", "tier 2"):
            pair = {"before": [1], "after": [0]}
            client.run("advance", [pair, pair], source=source("pointers"))
        assert_same(count_up(COUNTS), COUNTS + 100)
    live = (daemon.home / "standin-objects").read_text()
    assert "Descriptor" not in live
