"""Streams and stages through the Python package.

1080p RGBA frames go from one process's memory through three kernels into another's, by `send` and
by a copy into a borrowed slot. The peers run the same kernels in one process: as metald's own jobs,
and on CUDA in CuPy, which also runs them in three processes. Then a small frame's way through one
stage is timed beside one small job, and beside a message that wakes a process through a pipe.
"""

import multiprocessing
import time
from functools import partial
from itertools import product

import numpy as np
from support.package import import_package

from . import pipeline_cupy
from .measure import describe, gpu_peers, in_turns, report
from .pipeline_kernels import FRAMES, METAL, SHAPE, STAGES, check, pictures

SMALL_FRAMES = 5000


def by_send(camera, picture):
    camera.send(picture)


def by_slot(camera, picture):
    with camera.borrow(SHAPE, np.uint8) as slot:
        slot[...] = picture


def produce(device, orders):
    with import_package().connect(device=device) as client:
        camera, pool = client.stream("s0"), pictures()
        while way := orders.recv():
            for number in range(FRAMES):
                way(camera, pool[number % len(pool)])


def rate_of(take_frame):
    start = time.perf_counter()
    for number in range(FRAMES):
        last = take_frame(number)
    rate = FRAMES / (time.perf_counter() - start)
    check(last)
    return rate


def bench_rate(client, context):
    library = client.load(METAL)
    streams = [client.stream(f"s{index}") for index in range(len(STAGES) + 1)]
    for index, name in enumerate(STAGES):
        client.attach(name, library[name], streams[index], feed=streams[index + 1])
    reader, pool = streams[-1].reader(), pictures()

    def receive(_):
        with reader.receive() as frame:
            return frame.read()

    def through_stages(way):
        orders.send(way)
        return rate_of(receive)

    def as_jobs(number):
        picture = pool[number % len(pool)]
        for name in STAGES:
            picture = library[name](picture, resident=True)
        return picture.read()

    orders, theirs = context.Pipe()
    producer = context.Process(target=produce, args=(client.device, theirs), daemon=True)
    producer.start()
    ways = {"sent": by_send, "in slots": by_slot}
    sides = {name: partial(through_stages, way) for name, way in ways.items()}
    peers = {"its own jobs in one process": lambda: rate_of(as_jobs)}
    with pipeline_cupy.sides(gpu_peers(client.device).get("CuPy"), context, rate_of) as others:
        rates = in_turns(sides | peers | others, rounds=5)
    orders.send(False)
    producer.join()
    for side, peer in product(sides, peers | others):
        figures = {"metald": rates[side], peer: rates[peer]}
        report(f"1080p frames through three stages, {side}", figures, unit="/s")


def listen(device, answers):
    with import_package().connect(device=device) as client, client.stream("out").reader() as reader:
        for frame in reader:
            arrived = time.perf_counter()
            value = frame.array[0].item()
            answers.send((arrived, value, time.perf_counter()))


def bench_latency(client, context):
    source = client.stream("in")
    client.attach("small", "add", source, 1, feed=client.stream("out"))
    answers, theirs = context.Pipe()
    listener = context.Process(target=listen, args=(client.device, theirs), daemon=True)
    listener.start()
    times = []
    for number in range(SMALL_FRAMES):
        values = np.full(16, number, np.float32)
        start = time.perf_counter()
        client.run("add", values, 1)
        sent = time.perf_counter()
        source.send(values)
        arrived, value, answered = answers.recv()
        times.append((arrived - sent, sent - start, time.perf_counter() - answered))
        assert value == number + 1
    source.close()
    listener.join()
    columns = dict(zip(("frame", "job", "pipe"), np.array(times[100:]).T, strict=True))
    worst, job = np.percentile(columns["frame"], 99), np.median(columns["job"])
    print(f"  A small frame through one stage: p99 {worst * 1e6:,.1f} us, {worst / job:.1f} jobs")
    for name, each in columns.items():
        print(f"    {describe(name, each)}, p99 {np.percentile(each, 99) * 1e6:,.1f} us")


def bench(_, device):
    context = multiprocessing.get_context("spawn")
    with import_package().connect(device=device) as client:
        bench_rate(client, context)
        bench_latency(client, context)
