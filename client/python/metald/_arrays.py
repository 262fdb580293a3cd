"""Resident arrays, with and without a name."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from ._connection import Connection, Fields
from ._errors import BadArgumentError, NoDaemonError
from ._memory import Block, Handle, copy, download, new_result, upload
from ._outputs import OUTPUT_FIELDS, adopt_outputs, decode
from ._structs import assign
from ._values import AnyArray, Dtype, Shape, as_array, dtype_named, storable_dtype

if TYPE_CHECKING:
    from ._client import Client


def typed_values(value: Any, dtype: DTypeLike | None) -> AnyArray:
    """As `dtype`, or else as the daemon would store them: with 32 bits for Python's numbers and for
    float64."""
    is_untyped = isinstance(value, list | tuple | int | float)
    values = as_array(value)
    wanted = storable_dtype(values.dtype if dtype is None else dtype)
    if dtype is None and wanted == np.float64:
        wanted = np.dtype(np.float32)
    elif dtype is None and is_untyped and wanted == np.int64:
        wanted = np.dtype(np.int32 if np.all(values.astype(np.int32) == values) else np.int64)
    if values.dtype == wanted:
        return values
    result = np.zeros(values.shape, wanted)
    assign(result, values, "the array", warns=not is_untyped)
    return result


class _Mapping(Block):
    """The daemon's copy of a resident array. It is written back as it is when it is let go."""

    release_method = b"array_unmap"

    def commit(self, connection: Connection) -> None:
        connection.call(self.release_method, {"id": self.id})
        self.id = 0


class Array:
    """Memory that stays on a device between jobs, and that kernels change in place.

    One without a name is freed with the last of its slices. One with a name stands for whichever
    array has that name at each use, and can be pickled.
    """

    def __init__(
        self, client: "Client", identity: Handle | str, facts: Fields | None, dtype: Dtype | None
    ) -> None:
        self._client = client
        self._identity = identity
        self._facts = facts  # those of a named array are asked for each time
        self._rows: slice | None = None
        self.struct_dtype = dtype if dtype is not None and dtype.names else None

    @property
    def name(self) -> str | None:
        return self._identity if isinstance(self._identity, str) else None

    @property
    def device(self) -> str:
        return str(self._describe()["device"])

    @property
    def dtype(self) -> Dtype:
        return self._layout(self._describe())[0]

    @property
    def shape(self) -> Shape:
        return self._layout(self._describe())[1]

    def __len__(self) -> int:
        shape = self.shape
        if not shape:
            raise TypeError("the array has no axis")
        return shape[0]

    def __repr__(self) -> str:
        rows = f"[{self._rows.start}:{self._rows.stop}]" if self._rows else ""
        what = repr(self.name) if self._facts is None else "{type} {shape}".format(**self._facts)
        return f"<metald.Array {what}{rows}>"

    def __getitem__(self, rows: slice) -> "Array":
        """The same memory, from one row up to another."""
        if not isinstance(rows, slice) or rows.step not in (None, 1):
            raise TypeError("a resident array takes only slices such as [2:5]; read() it first")
        chosen = range(len(self))[rows]
        start = chosen.start + (self._rows.start if self._rows else 0)
        part = Array(self._client, self._identity, self._facts, self.struct_dtype)
        part._rows = slice(start, start + len(chosen))
        return part

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> AnyArray:
        if copy is False:
            raise ValueError("a resident array reaches NumPy only as a copy")
        return np.asarray(self.read(), dtype)

    def __getstate__(self) -> dict[str, Any]:
        if self.name is None:
            raise TypeError("only a named array can be pickled; read() this one, or put() it")
        return self.__dict__

    def read(self, *, accept_damage: bool = False) -> AnyArray:
        """A copy, as it is after the jobs that were submitted before."""
        connection = self._client._connect()
        fields = self._name_for(connection) | {"accept_damage": accept_damage}
        if self._facts and self._facts["type"] != "bfloat16":
            fields["offset"] = self._offset(self._facts)
            return download(connection, fields, new_result(*self._layout(self._facts)))
        fields |= self._bounds() | OUTPUT_FIELDS
        values: AnyArray = decode(
            connection, connection.call(b"get", fields, adopt_outputs)["value"]
        )
        if self.struct_dtype is None or values.dtype.names:
            return values
        return self._as_structs(values, self.struct_dtype)

    def write(self, values: Any) -> None:
        """After the jobs that were submitted before. The values are broadcast as in NumPy."""
        facts = self._describe()
        dtype, shape = self._layout(facts)
        source = np.broadcast_to(typed_values(values, dtype), shape)
        connection = self._client._connect()
        upload(connection, self._name_for(connection) | {"offset": self._offset(facts)}, source)

    @contextmanager
    def locked(self) -> Iterator[AnyArray]:
        """Gives a copy to change, and writes it back unless the block raises. Meanwhile other
        clients' jobs on the array wait, and this client's fail."""
        connection = self._client._connect()
        fields = self._name_for(connection) | {"writable": True}
        mapping = connection.call(b"array_map", fields, _Mapping)
        try:
            dtype, shape = self._layout(mapping.facts)
            mapped: AnyArray = np.ndarray(
                shape, dtype, np.asarray(mapping), self._offset(mapping.facts)
            )
            values = new_result(dtype, shape)
            copy(values, mapped)
            yield values
            copy(mapped, values)
            mapping.commit(connection)
        finally:
            mapping.free()

    def free(self) -> None:
        """Frees an array without a name now. Jobs that were submitted keep its memory."""
        if isinstance(self._identity, Handle):
            self._identity.free()

    def reference(self, connection: Connection) -> Fields:
        """The protocol's value for it."""
        return {"kind": "array", **self._name_for(connection), **self._bounds()}

    def _bounds(self) -> Fields:
        return {"from": self._rows.start, "to": self._rows.stop} if self._rows else {}

    def _name_for(self, connection: Connection) -> Fields:
        if isinstance(self._identity, str):
            return {"name": self._identity}
        own = self._identity.connection()
        if own is None or not own.is_usable:
            raise NoDaemonError("the array has gone with its connection, or is another process's")
        if own is not connection:
            raise BadArgumentError("the array belongs to another client; share it by a name")
        if not self._identity.id:
            raise BadArgumentError("the array has been freed")
        return {"id": self._identity.id}

    def _describe(self) -> Fields:
        """Reading nothing waits for the job that may still be making a named array."""
        fields = {"name": self.name, "size": 0, "accept_damage": True}
        return self._facts or self._client._connect().call(b"array_read", fields)

    def _layout(self, facts: Fields) -> tuple[Dtype, Shape]:
        dtype, shape = dtype_named(facts["type"]), tuple(facts["shape"])
        if self.struct_dtype is not None:
            self._check_struct_size(shape[-1:] if facts["type"] == "raw" else ())
            dtype, shape = self.struct_dtype, shape[:-1]
        if self._rows and (not shape or shape[0] < self._rows.stop):
            raise BadArgumentError(f"{self!r} is outside the array, whose shape is now {shape}")
        return dtype, (self._rows.stop - self._rows.start, *shape[1:]) if self._rows else shape

    def _offset(self, facts: Fields) -> int:
        dtype, shape = self._layout(facts)
        return self._rows.start * math.prod(shape[1:]) * dtype.itemsize if self._rows else 0

    def _check_struct_size(self, last_axis: Shape) -> None:
        if self.struct_dtype is not None and last_axis != (self.struct_dtype.itemsize,):
            raise BadArgumentError(f"{self!r} does not hold structs of the size of its dtype")

    def _as_structs(self, data: AnyArray, dtype: Dtype) -> AnyArray:
        if data.size % dtype.itemsize:
            self._check_struct_size(())
        shape = data.shape[:-1] if data.ndim > 1 else self.shape
        return np.ndarray(shape, dtype, data)
