"""The pipeline in CuPy: in one process, and in three that pass device memory by CUDA IPC."""

from contextlib import contextmanager

import numpy as np

from .measure import seconds_of
from .pipeline_kernels import CUDA, FRAMES, POOL, SHAPE, STAGES, pictures

SLOTS = 8
SIZE = int(np.prod(SHAPE))


def time_of(upload):
    return seconds_of(lambda: [upload(number).device.synchronize() for number in range(POOL)], 5)


class Station:
    """One process's kernels and memory. It uploads in whichever way is faster."""

    def __init__(self):
        import cupy
        import cupyx

        self.cupy = cupy
        self.kernels = [cupy.RawKernel(CUDA, name) for name in STAGES]
        self.pinned = cupyx.empty_pinned(SHAPE, np.uint8)
        self.scratch = [cupy.empty(SHAPE, np.uint8) for _ in range(2)]
        self.upload = min(self.upload_through_pinned, self.upload_directly, key=time_of)

    def upload_through_pinned(self, number):
        self.pinned[...] = pictures()[number % POOL]
        self.scratch[0].set(self.pinned)
        return self.scratch[0]

    def upload_directly(self, number):
        self.scratch[0].set(pictures()[number % POOL])
        return self.scratch[0]

    def apply(self, stage, source, target):
        self.kernels[stage]((SHAPE[1] // 32, SHAPE[0] // 8), (32, 8), (source, target))
        return target

    def download(self, source):
        source.get(out=self.pinned)
        return self.pinned

    def all_three(self, number):
        first, second = self.upload(number), self.scratch[1]
        return self.download(
            self.apply(2, self.apply(1, self.apply(0, first, second), first), second)
        )

    def ring_at(self, address):
        memory = self.cupy.cuda.UnownedMemory(address, SLOTS * SIZE, None)
        return self.cupy.ndarray((SLOTS, *SHAPE), np.uint8, self.cupy.cuda.MemoryPointer(memory, 0))

    def offer_ring(self, downstream):
        """The next process sends a slot's number back when it has done with it."""
        address = self.cupy.cuda.runtime.malloc(SLOTS * SIZE)
        downstream.send(self.cupy.cuda.runtime.ipcGetMemHandle(address))
        return self.ring_at(address)

    def accept_ring(self, upstream):
        ring = self.ring_at(self.cupy.cuda.runtime.ipcOpenMemHandle(upstream.recv()))
        for slot in range(SLOTS):
            upstream.send(slot)
        return ring

    def pass_on(self, stage, source, ring, downstream):
        slot = downstream.recv()
        self.apply(stage, source, ring[slot])
        self.cupy.cuda.Stream.null.synchronize()
        downstream.send(slot)


def run_first(orders, downstream):
    station = Station()
    ring = station.offer_ring(downstream)
    while orders.recv():
        for number in range(FRAMES):
            station.pass_on(0, station.upload(number), ring, downstream)


def run_second(upstream, downstream):
    station = Station()
    source, ring = station.accept_ring(upstream), station.offer_ring(downstream)
    while True:
        slot = upstream.recv()
        station.pass_on(1, source[slot], ring, downstream)
        upstream.send(slot)


@contextmanager
def sides(cupy, context, rate_of):
    """Gives a function for each side that measures its rate; none without CuPy."""
    if not cupy:
        yield {}
        return
    orders, early, late = (context.Pipe() for _ in range(3))
    processes = [
        context.Process(target=run_first, args=(orders[1], early[0]), daemon=True),
        context.Process(target=run_second, args=(early[1], late[0]), daemon=True),
    ]
    for process in processes:
        process.start()
    station = Station()
    ring = station.accept_ring(late[1])

    def take_last(_):
        slot = late[1].recv()
        picture = station.download(station.apply(2, ring[slot], station.scratch[1]))
        late[1].send(slot)
        return picture

    def in_three():
        orders[0].send(True)
        return rate_of(take_last)

    try:
        yield {
            "one CuPy process": lambda: rate_of(station.all_three),
            "three CuPy processes": in_three,
        }
    finally:
        for process in processes:
            process.kill()
            process.join()
