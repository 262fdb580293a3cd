"""Data that says what it was made from, and the types of structs in a result."""

import numpy as np
import pytest
from support.checks import refused

SOURCE = "struct Pair { half2 a; long b; }; kernel void keep(device Pair *pairs) {}"
ROWS = np.array([(7, (1.5, 0.1))], [("b", "u1"), ("a", "f4", (2,))])
COLUMNS = [
    {"name": "b", "dtype": "uint8", "offset": 0},
    {"name": "a.x", "dtype": "float32", "offset": 1},
    {"name": "a[1]", "dtype": "float32", "offset": 5},
]
DATA = {"kind": "data", "dtype": "raw", "shape": [1, 9], "data": ROWS.tobytes(), "columns": COLUMNS}


@pytest.mark.parametrize(("origin", "warnings"), [(None, 1), ("text", 0)])
def test_rows_become_structs(cpu, origin, warnings):
    result = cpu.call("run", source=SOURCE, kernel="keep", args=[DATA | {"origin": origin}])
    assert result["outputs"] == {"pairs": [{"a": [1.5, float(np.float16(0.1))], "b": 7}]}
    assert result["structs"] == {"pairs": {"a": [2, ["float16"]], "b": ["int64"]}}
    assert len(result["warnings"]) == warnings


@pytest.mark.parametrize(
    ("change", "code", "part"),
    [
        ({"shape": [1, 8]}, "bad_argument", "size of its shape"),
        ({"shape": [3, 3]}, "bad_argument", "'a.x' is no number inside a row"),
        ({"columns": [COLUMNS[0] | {"offset": 2**64 - 1}]}, "bad_argument", "inside a row"),
        ({"columns": []}, "bad_argument", "1 to 4096 columns"),
        ({"columns": [1]}, "bad_request", "a column is a map"),
        ({"dtype": "uint8", "columns": COLUMNS[:1] * 2}, "bad_argument", "whole rows"),
        ({"origin": "sound"}, "bad_argument", "'text' or 'picture'"),
        ({"origin": "picture"}, "bad_argument", "uint8 or uint16"),
        ({"id": 1}, "bad_request", "either"),
        ({"data": None}, "bad_request", "either"),
    ],
)
def test_a_false_description_is_refused(cpu, change, code, part):
    with refused(code, part):
        cpu.call("run", source=SOURCE, kernel="keep", args=[DATA | change])
