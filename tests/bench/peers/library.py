"""The little of libmetald that the benchmarks call, so that they time what a C program sees."""

import ctypes as c
import sys

import msgpack
import numpy as np
from support.daemons import BUILD

DTYPES = {"bool": 1, "uint8": 3, "int32": 6, "int64": 8, "float16": 10, "float32": 12}
POINTER, SIZE, TEXT = c.c_void_p, c.c_size_t, c.c_char_p


class Shape(c.Structure):
    _fields_ = (("rank", SIZE), ("extents", SIZE * 16))


class Options(c.Structure):
    _fields_ = (("size", SIZE), ("socket", TEXT), ("device", TEXT))


LIBRARY = c.CDLL(str(BUILD / "lib" / f"libmetald.{'dylib' if sys.platform == 'darwin' else 'so'}"))
LIBRARY.metald_error_message.restype = TEXT


def check(result, function, _):
    if bool(result) == (function.restype is c.c_int):
        raise RuntimeError(LIBRARY.metald_error_message().decode())
    return result


def declare(name, result, *parameters):
    function = getattr(LIBRARY, f"metald_{name}")
    function.restype = result
    function.argtypes = parameters
    if result:
        function.errcheck = check
    return function


connect = declare("connect", POINTER, c.POINTER(Options))
disconnect = declare("disconnect", None, POINTER)
array_shared = declare("array_shared", POINTER, POINTER, c.c_int, Shape)
array_resident = declare("array_resident", POINTER, POINTER, c.c_int, Shape)
array_data = declare("array_data", POINTER, POINTER)
array_map = declare("array_map", POINTER, POINTER, c.c_bool)
array_unmap = declare("array_unmap", c.c_int, POINTER)
array_read = declare("array_read", c.c_int, POINTER, SIZE, POINTER, SIZE)
array_free = declare("array_free", None, POINTER)
builtin = declare("builtin", POINTER, POINTER, TEXT)
bind_input = declare("bind_input", c.c_int, POINTER, TEXT, c.c_int, Shape, POINTER)
bind_output = declare("bind_output", c.c_int, POINTER, TEXT, c.c_int, Shape, POINTER)
bind_array = declare("bind_array", c.c_int, POINTER, TEXT, POINTER)
bind_packed = declare("bind_packed", c.c_int, POINTER, TEXT, TEXT, SIZE)
run = declare("run", c.c_int, POINTER)


def type_and_shape(dtype, shape):
    return DTYPES[np.dtype(dtype).name], Shape(len(shape), (SIZE * 16)(*shape))


class Array:
    """Shared, with its memory as `values`, or resident."""

    def __init__(self, client, dtype, shape, is_shared):
        self.dtype = np.dtype(dtype)
        self.shape = tuple(shape)
        self.size = int(np.prod(shape))
        create = array_shared if is_shared else array_resident
        self.handle = create(client.handle, *type_and_shape(dtype, shape))
        self.values = self.view(array_data(self.handle)) if is_shared else None

    def view(self, address):
        memory = (c.c_char * (self.size * self.dtype.itemsize)).from_address(address)
        return np.frombuffer(memory, self.dtype).reshape(self.shape)

    def fill(self, values):
        if self.values is not None:
            self.values[...] = values
        else:
            self.view(array_map(self.handle, True))[...] = values
            array_unmap(self.handle)
        return self

    def read(self, start, count):
        if self.values is not None:
            return self.values.ravel()[start : start + count]
        part = np.empty(min(count, self.size - start), self.dtype)
        array_read(self.handle, start * part.itemsize, part.ctypes.data, part.nbytes)
        return part

    def free(self):
        array_free(self.handle)


class Client:
    def __init__(self, device):
        self.handle = connect(Options(c.sizeof(Options), None, device.encode()))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        disconnect(self.handle)

    def put(self, values, is_shared):
        return Array(self, values.dtype, values.shape, is_shared).fill(values)

    def job(self, name, **arguments):
        """Returns a function that runs it. NumPy arrays are the program's ordinary memory."""
        job = builtin(self.handle, name.encode())
        for parameter, value in arguments.items():
            if isinstance(value, Array):
                bind_array(job, parameter.encode(), value.handle)
            elif isinstance(value, np.ndarray):
                bind = bind_output if parameter == "out" else bind_input
                layout = type_and_shape(value.dtype, value.shape)
                bind(job, parameter.encode(), *layout, value.ctypes.data)
            else:
                packed = msgpack.packb(value)
                bind_packed(job, parameter.encode(), packed, len(packed))
        return lambda: run(job)
