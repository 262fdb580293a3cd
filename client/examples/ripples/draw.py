"""Saves pictures of the named array "pond", while simulate.py stirs it. It needs Pillow."""

import argparse
import sys
import time
from pathlib import Path

import metald
import numpy as np
from PIL import Image


def draw(client: metald.Client, folder: Path, count: int, pause: float) -> None:
    shade = client.load(Path(__file__).with_name("ripples.metal")).shade
    pond = client.array("pond")
    for number in range(count):
        pixels = shade(pond, picture=metald.zeros((*pond.shape[:2], 3), np.uint8))
        path = folder / f"pond-{number:03}.png"
        Image.fromarray(pixels).save(path)
        print(path, flush=True)
        time.sleep(pause)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=10)
    parser.add_argument("--pause", type=float, default=0.2, help="seconds between pictures")
    options = parser.parse_args()
    with metald.connect() as client:
        if not any(array["name"] == "pond" for array in client.arrays()):
            sys.exit("There is no pond yet: start simulate.py first.")
        options.folder.mkdir(parents=True, exist_ok=True)
        draw(client, options.folder, options.count, options.pause)


if __name__ == "__main__":
    main()
