"""The Swift package, in an app outside the checkout. The app's own tests are in app/Tests."""

import re
import sys
from pathlib import Path

import pytest
from support.daemons import ROOT, Daemon
from support.package import IS_SANITIZED
from support.pages import PAGES, blocks, commented_output, matches
from support.swift import App, needs_swift

pytestmark = [needs_swift, pytest.mark.skipif(IS_SANITIZED, reason="SwiftPM builds its own client")]


def programs_of(page):
    """One begins at each block that imports the package."""
    code = "".join(each.text for each in blocks(page) if each.language == "swift" and not each.file)
    programs = re.split(r"^(?=import Metald$)", code, flags=re.MULTILINE)[1:]
    return {f"{page.stem.title()}{index}": (page, text) for index, text in enumerate(programs)}


PROGRAMS = {name: found for page in PAGES for name, found in programs_of(page).items()}


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    daemon = Daemon("device = cpu").start()
    try:
        app = App.copy_of(Path(__file__).with_name("app"), tmp_path_factory.mktemp("swift"), daemon)
        for name, (_, text) in PROGRAMS.items():
            (app.folder / "Examples" / name).mkdir(parents=True)
            (app.folder / "Examples" / name / "main.swift").write_text(text)
        assert "warning:" not in app.swift("build", "--build-tests")
        yield app
    finally:
        daemon.dispose()


def test_the_apps_own_tests(app):
    sources = "".join(path.read_text() for path in app.folder.glob("Tests/*/*.swift"))
    count = len(re.findall(r"^  func test", sources, re.MULTILINE))
    assert f"Executed {count} tests, with 0 failures" in app.swift("test", "--skip-build")


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_manual(app, name, tmp_path):
    page, text = PROGRAMS[name]
    for block in blocks(page):
        if block.language == "metal":
            (tmp_path / block.file).write_text(block.text)
    printed = app.execute(app.products / name, cwd=tmp_path)
    assert matches(commented_output(text), printed), printed


def type_check(app, source, status=0):
    modules = ("-I", app.products / "Modules", "-I", app.products / "MetaldBridge.build")
    return app.execute("swiftc", "-typecheck", *modules, source, status=status)


def test_a_wrong_type_does_not_compile(app, tmp_path):
    calls = [
        "try kernels.fall(bodies: &bodies, height: 1)",
        "try kernels.fall(bodies: &floats, height: 1)",
        "try kernels.fall(bodies: &bodies, height: [1])",
        "try kernels.lengths(points: [Packed3<Float>()], result: &floats, repeat_: 1)",
        "_ = Strand(springs: floats, bodies: bodies, unused: floats)",
    ]
    head = "func f(kernels: SceneKernels, bodies: inout [Body], floats: inout [Float]) throws {"
    lines = ["import Metald; import Scene", head, *calls, "}"]
    (tmp_path / "calls.swift").write_text("\n".join(lines))
    printed = type_check(app, tmp_path / "calls.swift", status=1)
    assert set(re.findall(r"calls.swift:(\d+):\d+: error", printed)) == {"4", "5", "6", "7"}, (
        printed
    )


def test_a_result_with_outputs_cannot_be_dropped_unawares(app, tmp_path):
    (tmp_path / "calls.swift").write_text("""import Scene
        func f(kernels: SceneKernels, bodies: inout [Body], cloth: Cloth) throws {
          try kernels.fall(bodies: &bodies, height: 1)
          try kernels.pull(cloth: cloth, spare: [])
        }""")
    printed = type_check(app, tmp_path / "calls.swift")
    assert set(re.findall(r"calls.swift:(\d+):\d+: warning: result of", printed)) == {"4"}, printed


def test_the_c_target_takes_no_name_that_an_app_might_use(app):
    objects = (app.products / "MetaldBridge.build").rglob("*.o")
    names = re.findall(r" [TDBR] _?(\w+)", app.execute("nm", "-g", *objects))
    assert len(names) > 200
    assert [name for name in names if not name.startswith(("metald_", "bridge_"))] == []


def test_the_lines_for_a_mac(app, tmp_path):
    """Elsewhere Apple's modules are stand-ins, which cannot show that a Mac takes these lines."""
    folder = Path(__file__).with_name("apple")
    options = ("-swift-version", "6", "-warnings-as-errors", "-I", tmp_path)
    options += ("-I", app.products / "MetaldBridge.build")
    stand_ins = () if sys.platform == "darwin" else ("simd", "Metal")
    modules = {name: [folder / f"{name}.swift"] for name in stand_ins}
    modules["Metald"] = sorted((ROOT / "client" / "swift" / "Metald").glob("*.swift"))
    for name, sources in modules.items():
        outputs = ("-emit-module", "-c", "-wmo", "-parse-as-library", "-o", f"{name}.o")
        app.execute("swiftc", *options, "-module-name", name, *outputs, *sources, cwd=tmp_path)
    objects = [*tmp_path.glob("*.o"), *(app.products / "MetaldBridge.build").rglob("*.o")]
    libraries = app.execute("sh", "-c", "pkg-config --libs msgpack-c || pkg-config --libs msgpack")
    linking = (*objects, *re.findall(r"(?<!\S)-[lL]\S+", libraries), "-o", tmp_path / "drawing")
    app.execute("swiftc", *options, folder / "main.swift", *linking)
    assert app.execute(tmp_path / "drawing").splitlines() == [
        "[2.0, 4.0, 6.0]",
        "SIMD3<Float>(7.0, 8.0, 9.0)",
    ]
