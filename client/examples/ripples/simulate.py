"""Lets rain fall on the named array "pond", until Ctrl-C. draw.py makes pictures of it."""

import argparse
import itertools
import time
from contextlib import suppress
from pathlib import Path

import metald
import numpy as np

STEPS_PER_DROP = 30


def rain(client: metald.Client, pond: metald.Array, drops: int | None, pause: float) -> None:
    library = client.load(Path(__file__).with_name("ripples.metal"))
    height, width, _ = pond.shape
    centre = np.zeros(2, np.float32)

    # One job for each drop, so that no other program sees the pond between its steps.
    steps = client.command_list(pond=pond, next=None)
    steps.add_setup(library.drip, "pond", centre)
    steps.add(library.advance, "pond", "next")
    steps.swap("pond", "next")

    random = np.random.default_rng(0)
    for _ in itertools.islice(itertools.count(), drops):
        centre[:] = random.random(2) * (width, height)
        steps.run(repeat=STEPS_PER_DROP)
        time.sleep(pause)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, nargs=2, default=(640, 400), metavar=("X", "Y"))
    parser.add_argument("--drops", type=int, help="stop after this many")
    parser.add_argument("--pause", type=float, default=0.1, help="seconds between drops")
    options = parser.parse_args()
    width, height = options.size
    with metald.connect() as client, suppress(KeyboardInterrupt):
        pond = client.put("pond", metald.zeros((height, width, 2)))
        rain(client, pond, options.drops, options.pause)


if __name__ == "__main__":
    main()
