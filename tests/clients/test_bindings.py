"""`metalctl bindings`. What it writes for Swift is built and run in tests/swift."""

import pytest
from support.daemons import ROOT
from support.package import compile_command
from support.tools import output_of, tool

SCENE = ROOT / "tests" / "swift" / "app" / "Sources" / "Scene" / "scene.metal"
PROGRAM = """
#include "scene.h"
#include <stdio.h>

int main(void)
{
    metald_library *library = scene_load(metald_connect(NULL));
    Body bodies[2] = {{{0, 10, 0}, 2}, {{0, 0, 0}, 1}};
    const float points[1][4] = {{0, 3, 4}};
    float length = 0;
    static Everything all;
    all.grid[0][1] = 5;
    all.wide[3] = 21;
    all.many[1] = 6;
    if (metald_run(scene_fall(library, bodies, 2, 1.5F)) ||
        metald_run(scene_lengths(library, points, 1, &length, 1, 2)) ||
        metald_run(scene_touch(library, &all))) {
        puts(metald_error_message());
    }
    printf("%g %g %g ", bodies[0].position[1], bodies[1].position[1], length);
    printf("%d %d %d %g\\n", all.grid[1][2], all.in[1].on, (int)all.wide[3], all.many[36]);
}
"""
AWKWARD = r"""
// "Quotes", a backslash \ and what looks like a trigraph ??/ or an escape \(x), in caf\xe9.
template <typename T> struct Pair { T a; T b; };
struct Lists { device const float *weights; };
kernel void load(device Pair<float> &narrow, constant Pair<long> &wide, constant float &job)
{
    narrow.b = wide.b * job * SCALE;
}
kernel void loose(constant Lists &lists, threadgroup float *room [[threadgroup(0)]]) {}
"""


def build(folder, source, compiler=("cc",), status=0):
    (folder / "main.c").write_text(source)
    return output_of(*compile_command(folder / "main.c", folder / "main", compiler), status=status)


def run(daemon, folder):
    return daemon.execute(folder / "main", env={"ASAN_OPTIONS": "detect_leaks=0"}).stdout


@pytest.mark.parametrize("compiler", [("cc",), ("c++", "-x", "c++")], ids=["c", "c++"])
def test_typed_functions_in_c(compiler, metalctl, shared_daemon, tmp_path):
    metalctl("bindings", SCENE, "--language", "c", "-o", "scene.h")
    build(tmp_path, PROGRAM, (tool(compiler[0]), *compiler[1:]))
    assert run(shared_daemon, tmp_path) == "7 -1.5 10 5 1 42 7\n"


def test_a_wrong_type_or_padding_does_not_compile(metalctl, tmp_path):
    (tmp_path / "scene.h").write_text(metalctl("bindings", SCENE, "--language", "c").stdout)
    unpadded = PROGRAM.replace("points[1][4]", "points[1][3]")
    assert "scene_lengths" in build(tmp_path, unpadded, status=1)
    header = tmp_path / "scene.h"
    header.write_text(header.read_text().replace("float position[4]", "float position[3]"))
    assert "Metal's offset" in build(tmp_path, PROGRAM, status=1)


def test_awkward_names_and_text(metalctl, shared_daemon, tmp_path):
    (tmp_path / "2 odd.metal").write_bytes(AWKWARD.encode().replace(rb"\xe9", b"\xe9"))
    metalctl("bindings", "2 odd.metal", "--language", "c", "-D", "SCALE=3", "-o", "odd.h")
    assert 'Bind "lists" to the job yourself' in (tmp_path / "odd.h").read_text()
    program = """#include "odd.h"
    #include <stdio.h>
    int main(void) {
        Pair narrow = {0, 0};
        metald_library *library = metal2_odd_load(metald_connect(NULL));
        metald_run(metal2_odd_load_(library, &narrow, &(Pair_2){0, 7}, 2));
        printf("%g%s", narrow.b, metald_error_message());
    }"""
    build(tmp_path, program)
    assert run(shared_daemon, tmp_path) == "42"
    swift = metalctl("bindings", "2 odd.metal", "--language", "swift", "-D", "SCALE=3").stdout
    assert r"\"Quotes\", a backslash \\ and" in swift
    assert r"\\(x), in caf\u{fffd}." in swift


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["bad.metal"], 2, "--language"),
        (["bad.metal", "--language", "rust"], 2, "--language swift"),
        (["--language", "c"], 2, "name the .metal files"),
        (["missing.metal", "--language", "c"], 2, "missing.metal"),
        (["bad.metal", "--language", "c"], 1, "bad.metal:1"),
    ],
)
def test_a_failure_leaves_the_file(arguments, status, words, metalctl, tmp_path):
    (tmp_path / "bad.metal").write_text("kernel void k(device Nothing *x) {}")
    (tmp_path / "old.h").write_text("old")
    assert words in metalctl("bindings", *arguments, "-o", "old.h", status=status).stderr
    assert (tmp_path / "old.h").read_text() == "old"
