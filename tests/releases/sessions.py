"""The requests that a release records. Each `ask` is a line of a transcript."""

import re

import numpy as np
from support.gates import NEXT, Gate, named, wait_until_saved
from support.wire import zeros

from releases.transcript import promise, types_of

SOURCE = """
#include <metal_stdlib>
using namespace metal;
constant int shift [[function_constant(0)]];
struct Body { float3 position; float mass; };

kernel void scale(device const float *in, device float *out, constant float &factor,
                  uint i [[thread_position_in_grid]])
{ out[i] = in[i] * factor + shift + EXTRA; }

kernel void weigh(device Body *bodies, uint i [[thread_position_in_grid]])
{ bodies[i].position *= bodies[i].mass; }

kernel void rows(device uint *out, threadgroup uint *shared [[threadgroup(0)]],
                 uint i [[thread_position_in_grid]], uint t [[thread_position_in_threadgroup]])
{ shared[t] = i; threadgroup_barrier(mem_flags::mem_threadgroup); out[i] = shared[1 - t]; }

kernel void flip(texture2d<float> in, texture2d<float, access::write> out,
                 uint2 at [[thread_position_in_grid]])
{ out.write(in.read(uint2(1 - at.x, at.y)), at); }
"""
BUILD = {"source": SOURCE, "defines": ["EXTRA=100"], "constants": {"shift": 10}}
GRID = np.float32([[1, 2, 4], [8, 16, 32]])
DTYPES = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 float32 float64"


def without_grid(result):
    """How a built-in divides its work is its own affair."""
    return promise(result) | {"threads": types_of(result["threads"])}


def kernels(ask):
    ask("run", kernel="scale", args=[GRID], named_args={"factor": 2}, **BUILD)
    options = {"device": "cpu", "priority": "high", "timeout": 30, "math": "fast", "client": "me"}
    arguments = {"in": [1, 2], "out": zeros(2), "factor": 0.5}
    ask("run", kernel="scale", args=arguments, threads=2, **options, **BUILD)
    ask("run", kernel="weigh", args=[[{"position": [1, 2, 3], "mass": 2}]], **BUILD)
    ask(
        "run", kernel="rows", args={"out": zeros(4), "shared": 2}, groups=[2], group_size=2, **BUILD
    )
    ask("run", kernel="weigh", args=[zeros(1)], threads=1, raw_structs=True, **BUILD)
    ask("run", kernel="flip", args=[np.float32([[[1, 2, 3, 4], [5, 6, 7, 8]]])], **BUILD)
    ask("run", kernel="next", source=NEXT, args=[np.int32([1, 2]).tobytes()], repeat=3, check=True)
    ask("kernels", kernel="weigh", **BUILD)
    ask("compile", source=NEXT)
    library = ask("load", source=NEXT, defines={"UNUSED": 1})("library")
    steps = [{"kernel": "next", "args": ["a"]}, {"builtin": "add", "args": ["a", "$step", "b"]}]
    fields = {"arrays": {"a": [1, 2], "b": None}, "swap": [["a", "b"]], "outputs": ["a"]}
    ask(
        "batch", library=library, setup=steps[:1], steps=steps, repeat=3, pin=without_grid, **fields
    )
    ask("unload", library=library)
    ask("load", source=NEXT, name="mine")
    ask("libraries")
    ask("run", kernel="mine.next", args=[5])


def described_data(ask):
    names = ["mass", "position.x", "position[1]", "position.z"]
    columns = [{"name": name, "dtype": "uint8", "offset": at} for at, name in enumerate(names)]
    data = {"kind": "data", "dtype": "uint8", "shape": [2, 2], "data": bytes([255, 0, 0, 255])}
    ask("run", kernel="weigh", args=[data | {"origin": "text", "columns": columns}], **BUILD)
    ask("run", kernel="flip", args=[data | {"origin": "picture"}], **BUILD)


def built_ins(ask):
    def pin(result):
        return {"kernels": {"$some": [{"name": each["name"]} for each in result["kernels"]]}}

    ask("kernels", pin=pin)
    ask("run", kernel="add", args=[GRID, [1, 2, 3]], pin=without_grid)
    ask("run", kernel="sum", args={"a": GRID, "axis": 1}, pin=without_grid)
    arguments = {"expression": "a * b + 1", "a": GRID, "b": 2}
    ask("run", kernel="map", args=arguments, pin=without_grid)


def named_arrays(ask):
    for dtype in DTYPES.split():
        ask("put", name="x", value=np.array([0, 1], dtype))
        ask("get", name="x")
    ask("put", name="x", value=[1, 2], dtype="bfloat16", device="cpu")
    ask("get", name="x", accept_damage=True)
    ask("run", kernel="next", source=NEXT, args=[[1, 2, 3]], store={"x": "x"})
    ask("run", kernel="next", source=NEXT, args=[named("x", 1, 3)])
    ask("get", name="x", **{"from": -2, "to": 3})
    ask("get", name="x", keep_over=4)
    ask("arrays", pin=lambda arrays: [promise(each) | types_of({"saved": True}) for each in arrays])
    ask("put", name="x", value=[[1, 2, 3]], element="float3", temporary=True)
    ask("convert", value=[1, 2], dtype="float32")
    ask("rm", name="x")


def own_arrays(ask):
    resident = ask("array_new", kind="resident", dtype="int32", shape=[3])("id")
    ask("array_write", id=resident, offset=4, data=np.int32([7, 8]).tobytes())
    ask("run", kernel="next", source=NEXT, args=[{"kind": "array", "id": resident, "raw": True}])
    ask("array_unmap", id=ask("array_map", id=resident, writable=False)("id"))
    ask("array_read", id=resident, offset=0, size=8)
    shared = ask("array_new", kind="shared", dtype="int32", shape=[2])("id")
    layout = {"dtype": "int32", "shape": [2]}
    ask("run", kernel="next", source=NEXT, args=[{"kind": "zeros", "into": shared} | layout])
    ask("run", kernel="next", source=NEXT, args=[{"kind": "data", "id": shared} | layout])
    ask("array_read", id=resident, offset=4, into=shared)
    ask("array_write", id=resident, out_of=shared)
    ask("get", id=resident)
    ask("array_free", id=resident)


def streams(ask):
    ask("stream", name="in", depth=2, when_full="wait", lease=5, device="cpu")
    ask("stream", name="out")
    source = {"kind": "stream", "name": "in"}
    ask("attach", stage="s", kernel="next", source=NEXT, args=[source], feed="out", pin=types_of)
    reader = ask("subscribe", name="out", reader="r", latest=False, pin=types_of)("subscription")
    ask("send", name="in", value=[1, 2], dtype="int32", timeout=5)
    ask("get", id=ask("receive", subscription=reader, timeout=60, pin=types_of)("id"))
    ask("release", subscription=reader, frame=1)
    ask("array_free", id=ask("borrow", name="in", dtype="int32", shape=[2], pin=types_of)("id"))
    ask("stream", name="in", close=True)
    ask("receive", subscription=reader)
    ask("streams")
    ask("unsubscribe", subscription=reader, forget=True)
    ask("detach", stage="s")
    for name in ("in", "out"):
        ask("stream", name=name, remove=True)


def jobs(ask):
    job = ask("submit", kernel="next", source=NEXT, args=[[1, 2]])("job")
    ask("wait", job=job)
    ask("cancel", job=job, fails="bad_argument")
    ask("history", job=job)
    ask("history", kernel="scale", client="me", state="done", since_us=1, until_us=2**62, limit=1)


def failures(ask):
    ask("no such method", fails="unknown_method")
    ask("run", fails="bad_request")
    ask("run", kernel="no such kernel", fails="unknown_kernel")
    ask("run", kernel="next", source=NEXT, args=[0.5], fails="bad_argument")
    ask("run", kernel="k", source="kernel void k() { nonsense; }", fails="compile_error")
    ask("run", kernel="add", args=[1, 2], device="cuda:99", fails="no_device")
    # A client does without the shortcut when its layout is not the daemon's.
    ask("shortcut", layout=0, fails="bad_argument")


def the_daemon(ask):
    def pin_status(status):
        devices = [device for device in status["devices"] if device["name"] == "cpu"]
        return types_of(status | {"devices": devices})

    ask("status", pin=pin_status)
    ask("activity", limit=1, pin=pin_status)
    ask("progress", connection=ask("progress", pin=types_of)("connection"), pin=types_of)
    ask("version", pin=lambda result: types_of(result) | {"methods": {"$some": result["methods"]}})


def protocol(ask):
    parts = (kernels, described_data, built_ins, named_arrays, own_arrays, streams, jobs, failures)
    for part in (*parts, the_daemon):
        part(ask)
    ask("stop", force=True)


def fields_by_method(connection):
    """A daemon lists a method's fields when it meets one that is not among them."""

    def fields(method, request):
        message = connection.exchange(method, request)["failure"]["message"]
        assert "unknown field" in message
        return sorted(re.findall(r"\w+", message.partition("the fields are")[2]))

    methods = connection.exchange("version", {})["result"]["methods"]
    found = {method: fields(method, {"?": 1}) for method in methods}
    return found | {"a step": fields("batch", {"steps": [{"?": 1}]})}


def fill_folder(client):
    """Leaves finished, running and waiting jobs. Returns the numbers of the submitted ones."""

    def submit(**fields):
        return client.call("submit", device="cpu", client="earlier", **fields)["job"]

    client.call("load", name="mine", source=NEXT)
    done = submit(kernel="mine.next", args=[[1, 2]])
    failed = submit(kernel="k", source="kernel void k() { nonsense; }")
    for job in (done, failed):
        client.send("wait", job=job)
        client.next_message()
    client.call("put", name="counts", value=[1, 2], device="cpu")
    client.call("put", name="points", value=[[1, 2, 3]], element="float3", device="cpu")
    wait_until_saved(client)
    for name in ("in", "out"):
        client.call("stream", name=name, device="cpu")
    source = {"kind": "stream", "name": "in"}
    client.call("attach", stage="s", kernel="mine.next", args=[source], feed="out")
    Gate(client)
    library = client.call("load", source=NEXT)["library"]
    steps = [{"kernel": "next", "args": ["x"]}]
    waiting = [
        submit(kernel="mine.next", args=[np.int32([[10], [20]])]),
        submit(library=library, steps=steps, arrays={"x": [1]}, outputs=["x"], repeat=3),
        submit(kernel="mine.next", args=[named("counts")]),
    ]
    return done, failed, waiting


def leave_frames(client):
    """Two frames for an orderly stop to save, after one that a named reader has released."""
    client.call("stream", name="kept", device="cpu")
    reader = client.call("subscribe", name="kept", reader="recorder")["subscription"]
    for number in (1, 2, 3):
        client.call("send", name="kept", value=[10 * number])
    client.call(
        "release", subscription=reader, frame=client.call("receive", subscription=reader)["frame"]
    )


def stored(ask, done, failed, waiting):
    """What a daemon that starts in that folder has to know."""
    for job in (done, failed):
        ask("history", job=job, pin=lambda rows: rows)
    ask("wait", job=done, pin=lambda result: result)
    ask("wait", job=failed, fails="compile_error")
    for job in waiting:
        ask("wait", job=job)
    for name in ("counts", "points"):
        ask("get", name=name)
    ask("history", job=failed + 1, pin=lambda rows: [{"state": rows[0]["state"]}])
    ask("send", name="in", value=[1])
    reader = ask("subscribe", name="out", pin=types_of)("subscription")
    ask("get", id=ask("receive", subscription=reader, pin=types_of)("id"))
    reader = ask("subscribe", name="kept", reader="recorder", pin=types_of)("subscription")
    for _ in range(2):
        frame = ask(
            "receive",
            subscription=reader,
            pin=lambda result: types_of(result) | {"frame": result["frame"], "dropped": 0},
        )
        ask("get", id=frame("id"))
    # Its number comes after all that the earlier daemon had reserved.
    ask(
        "run",
        kernel="mine.next",
        args=[5],
        pin=lambda result: promise(result) | {"job": result["job"]},
    )
