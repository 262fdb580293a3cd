"""The installed man pages, as mandoc shows them."""

import re
import subprocess

import pytest
from support.daemons import ROOT
from support.tools import options_by_command, output_of, tool


def path_of(prefix, page):
    return prefix / "share" / "man" / f"man{page[-1]}" / page


def shown(prefix, page):
    text = output_of(tool("mandoc"), "-Tascii", "-Owidth=200", path_of(prefix, page))
    return re.sub(".\b", "", text)


@pytest.mark.parametrize("page", ["metalctl.1", "metald.1", "libmetald.3", "metald.conf.5"])
def test_a_page_is_sound(release, prefix, page):
    command = [tool("mandoc"), "-Tlint", "-Wwarning", path_of(prefix, page)]
    warnings = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
    # A page has its release in place of a date, so that every build of it is the same.
    assert ["missing date" in warning for warning in warnings] == [True]
    assert f"metald {release.version}" in shown(prefix, page)
    assert not re.search(r"^@\w+@$", path_of(prefix, page).read_text(), re.MULTILINE)


def test_each_command_has_its_options_and_examples(prefix):
    metalctl = prefix / "bin" / "metalctl"
    _, *parts = re.split(r"^   (\w+)\n", shown(prefix, "metalctl.1"), flags=re.MULTILINE)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    commands = options_by_command(metalctl)
    assert list(sections) == list(commands)
    for command, flags in commands.items():
        entries = re.findall(r"^ {5,7}(?:(-\w), )?(--[\w-]+)", sections[command], re.MULTILINE)
        listed = {flag for entry in entries for flag in entry}
        assert set(flags) - {"--json", "--help", "-h"} <= listed
        for example in output_of(metalctl, command, "--help").split("Examples:\n")[1].splitlines():
            assert example in sections[command]


def test_the_daemons_options_and_keys_are_there(prefix):
    for flag in re.findall(r"--\w+", output_of(prefix / "bin" / "metald", "--help")):
        assert flag in shown(prefix, "metald.1")
    settings = re.findall(
        r"^#(\w+ =.*)", (ROOT / "config" / "metald.conf").read_text(), re.MULTILINE
    )
    page = shown(prefix, "metald.conf.5")
    assert "timeout = 60" in settings
    assert [setting for setting in settings if setting not in page] == []


def test_the_librarys_page_has_the_headers_example(prefix):
    page = shown(prefix, "libmetald.3")
    assert r'fprintf(stderr, "%s\n", metald_error_message());' in page
    assert "Threads." in page
