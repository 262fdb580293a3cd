"""Names that clients chose stay text, wherever metalctl prints them."""

import csv
import io
import json

import pytest
from support.checks import refused
from support.gates import Gate
from support.histories import store_rows
from support.terminals import BIDI_CONTROLS, Terminal, is_control, width_of

CONTROLS = "\x1b[2J\x1b]0;title\x07\x9b1m\x85\r\n\t\b\x7f\u2028\u2029" + BIDI_CONTROLS
NAME = f"mark{CONTROLS}"


def assert_plain(text):
    assert [character for character in text if is_control(character) and character != "\n"] == []


def test_every_form_of_the_history_and_of_top(daemon):
    with daemon.connect() as client:
        with refused("unknown_kernel"):
            client.run(NAME, {NAME: 1}, client=NAME)
        gate = Gate(client, client=NAME)
        forms = [], ["--csv"], ["--trace"], ["--stats"], ["--stats", "--csv"], ["--stats", "--json"]
        commands = [["history", *form] for form in forms] + [["top"], ["top", "--json"]]
        for words in [*commands, ["history", "--json"]]:
            shown = daemon.metalctl(*words, text=False).stdout.decode()
            assert "mark" in shown
            assert_plain(shown)
        with Terminal(daemon, "top") as terminal:
            terminal.wait_for(r"^ +2  mark\\x1b\[2J.* gate .* running")
        assert (
            daemon.json("history")[1]["kernel"] == daemon.json("top")["jobs"][0]["client"] == NAME
        )
        assert len(daemon.metalctl("history").stdout.splitlines()) == 3
        assert len(daemon.metalctl("history", "--csv").stdout.splitlines()) == 3
        gate.finish()


def test_errors_and_the_other_commands(daemon, tmp_path):
    """A message may have lines and tabs of its own."""
    name = NAME.translate({ord("\n"): None, ord("\t"): None})
    with daemon.connect() as client:
        job = client.call("submit", kernel="add", args={name: 1}, client=name)["job"]
        with refused("bad_argument", "printable"):
            client.call("put", name="mark\u202e", value=[1])
    source = tmp_path / "mark\x1b[2J\u202e.metal"
    source.write_text("kernel void k(device int *x) {}")
    for words, status in [
        (["wait", job], 2),
        (["history", job], 0),
        (["run", name], 2),
        (["get", name], 2),
        (["rm", name], 2),
        (["kernels", name], 2),
        (["compile", source], 0),
        (["history", "--state", name], 2),
    ]:
        for form in [], ["--json"]:
            done = daemon.metalctl(*words, *form, status=status, text=False)
            shown = (done.stdout + done.stderr).decode()
            assert "mark" in shown or form
            assert_plain(shown)


def test_bytes_that_are_not_utf8(daemon):
    with daemon.connect() as client:
        request = client.pack("run", kernel="mark####", client="mark####")
        client.socket.sendall(request.replace(b"####", b"\x9b\xed\xa0\xff"))
        with refused("unknown_kernel"):
            client.receive(client.last_id)
        assert daemon.json("top")["clients"][0]["client"] == "mark????"
    assert daemon.json("history")[0]["client"] == "mark????"
    assert daemon.json("history", "--stats")[0]["kernel"] == "mark????"
    events = json.loads(daemon.metalctl("history", "--trace").stdout)["traceEvents"]
    assert "mark????" in [event["name"] for event in events]


@pytest.mark.parametrize("form", [[], ["--stats"]])
def test_no_cell_is_a_formula(daemon, form):
    formulas = ["=1+1", "+1", "-1", "@SUM(A1)", "  =1", "\t=1", "\r=1", "\uff1d1", '"=1', "a;=1"]
    formulas += ['a",=1', "a\n=1", 'a; "=1"']
    harmless = ['say "a,b"', "a-b=c", "naïve; 名前"]
    store_rows(
        daemon,
        [dict.fromkeys(("kernel", "client", "arguments", "error"), x) for x in formulas + harmless],
    )
    text = daemon.metalctl("history", "--csv", *form).stdout
    for delimiter in ",;\t":
        cells = [
            cell for line in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in line
        ]
        assert [cell for cell in cells if cell.lstrip(' "').startswith(tuple("=+-@\uff1d"))] == []
    kernels = {line["kernel"] for line in csv.DictReader(io.StringIO(text))}
    assert kernels > {*harmless, "'=1+1"}


def test_columns_stay_aligned(daemon):
    store_rows(
        daemon, [{"client": x} for x in ("plain", "名前名前", "e\u0301", "a\0b", "x" * 2000)]
    )
    lines = daemon.metalctl("history").stdout.splitlines()
    (width,) = {width_of(line) for line in lines}
    assert width < 160
    assert "a\\x00b" in lines[2]
