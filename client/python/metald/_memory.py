"""The daemon's arrays as objects that free them, and the way of large data to and from it.

Large data travels in shared arrays, which are called carriers. New memory costs more to touch and
to pin than a job does to run, so carriers, and the memory of large results, are kept for reuse.
"""

import concurrent.futures
import ctypes
import math
import weakref
from typing import Any, Generic, TypeVar

import numpy as np

from . import _native
from ._connection import Connection, Fields
from ._errors import Error, LimitError
from ._values import AnyArray, Dtype, Shape

SMALLEST_CARRIED = 256 << 10
_SMALLEST_RECYCLED = 4 << 20
_PART_SIZE = 16 << 20
_MOST_KEPT = 32


class Handle:
    """An array of one connection's. It keeps that neither open nor alive."""

    release_method = b"array_free"
    id = 0  # once it is freed

    def __init__(self, connection: Connection, number: int) -> None:
        self.connection = weakref.ref(connection)
        self.id = number

    def free(self) -> None:
        number, self.id = self.id, 0
        if number and (connection := self.connection()):
            connection.tell(self.release_method, {"id": number})

    def __del__(self) -> None:
        self.free()


def _bytes_interface(address: int, size: int) -> dict[str, Any]:
    return {"version": 3, "typestr": "|u1", "shape": (size,), "data": (address, False)}


class Block(Handle):
    """Shared memory. It is mapped until this is gone, and NumPy's views of it hold this."""

    _memory = None
    layout: tuple[Dtype, Shape] | None = None  # of a user's shared array

    def __init__(self, connection: Connection, job: int, result: Fields) -> None:
        super().__init__(connection, result["id"])
        self.facts = result
        # The futures that use it, and for each whether through a copy.
        self.users: dict[concurrent.futures.Future[Any], bool] = {}
        self._memory = _native.job_memory(job)
        if not self._memory:
            raise _native.latest_error()
        size = ctypes.c_size_t()
        address = _native.memory_data(self._memory, size)
        self.nbytes = size.value
        self.__array_interface__ = _bytes_interface(address, self.nbytes)

    def __del__(self, free_memory: Any = _native.memory_free) -> None:
        free_memory(self._memory)
        self.free()

    def wait_for_users(self, by_copy: bool) -> None:
        """The daemon keeps the jobs on an array in order, but knows nothing of copies."""
        connection = self.connection()
        if self.users and connection and connection.is_usable:
            users = self.users.copy()
            concurrent.futures.wait([user for user in users if by_copy or users[user]])

    def view(self, dtype: Dtype, shape: Shape) -> AnyArray:
        return np.ndarray(shape, dtype, np.asarray(self))


def block_of(array: AnyArray) -> Block | None:
    """The shared memory that it is a view of."""
    base: Any = array.base
    while base is not None and type(base) is not Block:
        base = base.obj if type(base) is memoryview else getattr(base, "base", None)
    return base


Kept = TypeVar("Kept", Block, AnyArray)


class _Shelf(Generic[Kept]):
    """Memory by its size. It has no lock, since finalizers put things back."""

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._items: dict[int, Kept] = {}

    def take(self, size: int) -> Kept | None:
        for key, item in reversed(self._items.copy().items()):
            if item.nbytes == size and self._items.pop(key, None) is not None:
                return item
        return None

    def put(self, item: Kept) -> None:
        self._items[id(item)] = item
        total = 0
        for count, (key, kept) in enumerate(reversed(self._items.copy().items())):
            total += kept.nbytes
            if count >= _MOST_KEPT or total > self._most_bytes:
                self._items.pop(key, None)
                total -= kept.nbytes

    def clear(self) -> bool:
        """Says whether there was anything."""
        items, self._items = self._items, {}
        return bool(items)


class Carriers(_Shelf[Block]):
    def __init__(self) -> None:
        super().__init__(1 << 30)
        self.can_pass = True


def allocate(connection: Connection, fields: Fields, adopt: Any) -> Any:
    """Idle carriers must not be the reason for a refusal."""
    try:
        return connection.call(b"array_new", fields, adopt)
    except LimitError:
        if not connection.cache(Carriers).clear():
            raise
    return connection.call(b"array_new", fields, adopt)


def take_carrier(connection: Connection, size: int) -> Block | None:
    """None sends the data through the socket, where a limit that it meets gets its proper error."""
    carriers = connection.cache(Carriers)
    if size < SMALLEST_CARRIED or not carriers.can_pass:
        return None
    try:
        fields = {"kind": "shared", "dtype": "raw", "shape": [size]}
        return carriers.take(size) or allocate(connection, fields, Block)
    except Error as error:
        if error.code == "bad_request":
            carriers.can_pass = False
        elif not isinstance(error, LimitError):
            raise
    return None


def return_carrier(connection: Connection, carrier: Block) -> None:
    """Only after a request that has succeeded, or the device may still be using it."""
    connection.cache(Carriers).put(carrier)


def copy(target: AnyArray, source: AnyArray) -> None:
    """Between arrays of one shape, on several cores where it can be."""
    is_plain = target.dtype == source.dtype and target.flags.c_contiguous
    if is_plain and source.flags.c_contiguous and source.nbytes >= _SMALLEST_RECYCLED:
        _native.copy(target.ctypes.data, source.ctypes.data, source.nbytes)
    else:
        np.copyto(target, source, "equiv")


def carry(connection: Connection, values: AnyArray, dtype: Dtype) -> Block | None:
    """A carrier with the values in logical order, as `dtype`, if they are worth one."""
    carrier = take_carrier(connection, values.nbytes)
    if carrier:
        copy(carrier.view(dtype, values.shape), values)
    return carrier


_spare_results: _Shelf[AnyArray] = _Shelf(256 << 20)


class _Loan:
    """Ordinary memory, not a carrier, which a child of fork would share with its parent."""

    def __init__(self, memory: AnyArray) -> None:
        self._memory = memory
        self._give_back = _spare_results.put
        self.__array_interface__ = _bytes_interface(memory.ctypes.data, memory.nbytes)

    def __del__(self) -> None:
        self._give_back(self._memory)


def new_result(dtype: Dtype, shape: Shape) -> AnyArray:
    """As np.empty."""
    size = math.prod(shape) * dtype.itemsize
    if size < _SMALLEST_RECYCLED:
        return np.empty(shape, dtype)
    spare = _spare_results.take(size)
    loan = _Loan(np.empty(size, np.uint8) if spare is None else spare)
    return np.ndarray(shape, dtype, np.asarray(loan))


def download(connection: Connection, fields: Fields, values: AnyArray) -> AnyArray:
    """Fills a contiguous array from the resident one that `fields` names, from their offset on."""
    if carrier := take_carrier(connection, values.nbytes):
        connection.call(b"array_read", fields | {"into": carrier.id})
        copy(values, carrier.view(values.dtype, values.shape))
        return_carrier(connection, carrier)
        return values
    target = values.reshape(-1).view(np.uint8)
    for start in range(0, target.size, _PART_SIZE):
        part = target[start : start + _PART_SIZE]
        place = {"offset": fields.get("offset", 0) + start, "size": part.size}
        part[:] = np.frombuffer(connection.call(b"array_read", fields | place)["data"], np.uint8)
    return values


def upload(connection: Connection, fields: Fields, values: AnyArray) -> None:
    """Writes the resident array that `fields` names, from their offset on. A named one goes in one
    request, or another program's job could come between two parts."""
    if carrier := carry(connection, values, values.dtype):
        connection.call(b"array_write", fields | {"out_of": carrier.id})
        return_carrier(connection, carrier)
        return
    source = np.ascontiguousarray(values).reshape(-1).view(np.uint8)
    part_size = max(source.size, 1) if "name" in fields else _PART_SIZE
    for start in range(0, source.size, part_size):
        part = {"offset": fields["offset"] + start, "data": source[start : start + part_size].data}
        connection.call(b"array_write", fields | part)
