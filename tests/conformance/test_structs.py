"""Structs in both directions. Sizes are those of the specification's tables 2.2 to 2.5."""

import copy

import numpy as np
from support.checks import KERNELS, assert_same, random, refused, source

SOURCE = source("structs")
PARTICLE = np.dtype(
    {
        "names": ["position", "mass", "tag"],
        "formats": ["3f4", "f4", "u1"],
        "offsets": [0, 16, 20],
        "itemsize": 32,
    }
)
CLOUD = {
    "active": False,
    "particles": [
        {"position": [0, 0, 0], "mass": 0, "tag": 7},
        {"position": [1, 2, 3], "mass": 4.5, "tag": 255},
    ],
    "ring": {"items": [[1, 2], [3, 4.5], [5, 6]], "used": 2},
    "mood": 0,
    "frame": [[1, 0, 0], [0, 0, 2], [0, 3, 0]],
    "counts": [[1, 2**40], [3, 4]],
    "total": 0,
}


def describe(client, kernel):
    reply = client.call("kernels", source=SOURCE, kernel=kernel, device=client.device)
    return reply["kernels"][0]["parameters"]


def test_sizes_and_alignments(client):
    found = {p["type"]: (p["size"], p["alignment"]) for p in describe(client, "layouts")}
    assert found == {
        "float3": (16, 16),
        "half3": (8, 8),
        "packed_float3": (12, 4),
        "bool3": (4, 4),
        "float3x3": (48, 16),
        "float3x2": (24, 8),
        "long2": (16, 16),
        "packed_uchar3": (3, 1),
    }


def test_offsets_and_indices(client):
    cloud, factor = sorted(describe(client, "summarise"), key=lambda found: found["name"])
    offsets = {member["name"]: member["offset"] for member in cloud["members"]}
    assert (cloud["index"], factor["index"], cloud["size"]) == (3, 0, 208)
    assert offsets == {
        "active": 0,
        "particles": 16,
        "particles[0].position": 16,
        "particles[0].mass": 32,
        "particles[0].tag": 36,
        "ring": 80,
        "ring.items": 80,
        "ring.used": 92,
        "mood": 96,
        "frame": 112,
        "counts": 160,
        "total": 192,
    }


def test_padding_is_shown(client, metalctl):
    particles = next(p for p in describe(client, "weigh") if p["name"] == "particles")
    assert [member["padding"] for member in particles["members"]] == [0, 0, 11]
    shown = metalctl("kernels", "-f", KERNELS / "structs.metal", "--device", client.device).stdout
    assert ".tag uchar 20 1 then 11 bytes of padding" in " ".join(shown.split())


def test_a_nested_struct_comes_back_as_a_map(client):
    outputs = client.run("summarise", {"cloud": CLOUD, "factor": -2}, source=SOURCE)
    expected = copy.deepcopy(CLOUD) | {"active": True, "mood": 1, "total": -2 * (2**40 + 3)}
    expected["particles"][0] |= {"position": [1, 9, 4], "mass": 4.5}
    assert outputs["cloud"] == expected
    assert_same(outputs["factor"], np.int32(-2))


def test_a_list_of_structs_sets_the_grid(client):
    particles = [{"position": [0, 1, index], "mass": index, "tag": 1} for index in range(300)]
    weighed = client.run("weigh", [particles, 0.5], source=SOURCE)["particles"]
    assert weighed == [{"position": [0, 1, i / 2], "mass": i, "tag": 2} for i in range(300)]


def test_raw_structs_come_back_raw(client):
    particles = np.zeros(50, PARTICLE)
    particles["position"], particles["mass"] = random((50, 3)), random(50, seed=1)
    raw = client.run("weigh", [particles.tobytes(), 2], source=SOURCE)["particles"]
    particles["position"][:, 2] -= 2 * particles["mass"]
    particles["tag"] += 1
    assert_same(np.frombuffer(raw, PARTICLE), particles)


def test_records_without_their_padding_are_refused(client):
    offsets = ["position at offset 0", "mass at offset 16", "tag at offset 20"]
    with refused("bad_argument", "'particles'", "51 bytes", "size is 32", *offsets):
        client.run("weigh", [bytes(17 * 3), 1], source=SOURCE)
