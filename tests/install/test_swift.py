"""The manual's Swift packages, on an unpacked tarball and an installed daemon."""

import re

from support.daemons import ROOT
from support.pages import blocks, commented_output
from support.swift import App, needs_swift


@needs_swift
def test_the_first_example_and_then_the_plugin(release, prefix, user, tmp_path):
    readme, manual = blocks(ROOT / "README.md"), blocks(ROOT / "docs" / "swift.md")
    files = {block.file: block.text for block in [*readme, *manual]}
    first = next(block.text for block in readme if block.language == "swift")
    plain, with_plugin = (block.text for block in manual if block.file == "Package.swift")
    app = App(tmp_path, user.start([prefix / "bin" / "metald"]), programs=prefix / "bin")
    sources = tmp_path / "Sources" / "App"
    sources.mkdir(parents=True)

    def check(manifest, program):
        dependency = f'.package(name: "metald", path: "{release.source}")'
        (tmp_path / "Package.swift").write_text(
            re.sub(r"\.package\(url.*?\)", dependency, manifest)
        )
        (sources / "main.swift").write_text(program)
        assert "warning:" not in app.swift("build")
        assert app.execute(app.products / "App") == commented_output(program)

    (tmp_path / "square.metal").write_text(files["square.metal"])
    check(plain, first)
    (sources / "kernels.metal").write_text(files["kernels.metal"])
    check(with_plugin, files["Sources/App/main.swift"])
