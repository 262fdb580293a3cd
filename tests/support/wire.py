"""A client written from docs/protocol.md alone, which shares no code with libmetald."""

import mmap
import os
import socket

import msgpack
import numpy as np


class RemoteError(Exception):
    def __init__(self, fields):
        super().__init__(f"{fields['code']}: {fields['message']}")
        self.code = fields["code"]
        self.message = fields["message"]
        self.job = fields.get("job")


class BFloat16:
    """NumPy has no bfloat16, so these are held as the float32 values that they equal."""

    def __init__(self, values):
        self.values = np.asarray(values, np.float32)

    @classmethod
    def nearest(cls, values):
        bits = np.asarray(values, np.float32).view(np.uint32)
        return cls(((bits + 0x7FFF + (bits >> 16 & 1)) >> 16 << 16).view(np.float32))


class Handle:
    """A shared or resident array. `values` is the memory of a shared one."""

    def __init__(self, number, dtype, shape):
        self.id = number
        self.dtype = np.dtype(dtype)
        self.shape = shape
        self.values = None

    def raw(self):
        return {"kind": "array", "id": self.id, "raw": True}


def zeros(*shape):
    return {"kind": "zeros", "shape": list(shape)}


def encode(value):
    if isinstance(value, Handle):
        return {"kind": "array", "id": value.id}
    if isinstance(value, BFloat16):
        bits = (value.values.view(np.uint32) >> 16).astype(np.uint16)
        return encode(bits) | {"dtype": "bfloat16"}
    array = np.asarray(value)
    return {"dtype": array.dtype.name, "shape": list(array.shape), "data": array.tobytes()}


def decode(fields):
    if not isinstance(fields.get("dtype"), str):
        return fields
    if fields["dtype"] == "bfloat16":
        bits = np.frombuffer(fields["data"], np.uint16).astype(np.uint32) << 16
        return BFloat16(bits.view(np.float32).reshape(fields["shape"]))
    return np.frombuffer(fields["data"], fields["dtype"]).reshape(fields["shape"])


class Connection:
    def __init__(self, path, device=None):
        self.device = device
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(300)
        try:
            self.socket.connect(str(path))
        except OSError:
            self.socket.close()
            raise
        self.unpacker = msgpack.Unpacker(object_hook=decode, max_buffer_size=2**31 - 1)
        self.descriptors = []
        self.replies = {}
        self.last_id = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def pack(self, method, **fields):
        self.last_id += 1
        return msgpack.packb([0, self.last_id, method, [fields]], default=encode)

    def send(self, method, **fields):
        self.socket.sendall(self.pack(method, **fields))
        return self.last_id

    def next_message(self):
        """None at the end of the connection."""
        while (message := next(self.unpacker, None)) is None:
            try:
                data, descriptors, _, _ = socket.recv_fds(self.socket, 1 << 20, 16)
            except ConnectionResetError:
                return None
            if not data:
                return None
            self.descriptors += descriptors
            self.unpacker.feed(data)
        return message

    def receive(self, number):
        while number not in self.replies:
            message = self.next_message()
            if message is None:
                raise ConnectionError("the daemon closed the connection")
            self.replies[message[1]] = message
        _, _, error, result = self.replies.pop(number)
        if error:
            raise RemoteError(error)
        return result

    def call(self, method, **fields):
        return self.receive(self.send(method, **fields))

    def submit(self, kernel, args=(), **fields):
        fields.setdefault("device", self.device)
        return self.send("run", kernel=kernel, args=args, **fields)

    def job(self, kernel, args=(), **fields):
        return self.receive(self.submit(kernel, args, **fields))

    def run(self, kernel, args=(), **fields):
        return self.job(kernel, args, **fields)["outputs"]

    def view(self, reply, dtype, shape):
        descriptor = self.descriptors.pop(0)
        memory = mmap.mmap(descriptor, os.fstat(descriptor).st_size)
        os.close(descriptor)
        return np.frombuffer(memory, dtype, int(np.prod(shape)), reply["offset"]).reshape(shape)

    def new_array(self, kind, dtype, shape):
        fields = {"dtype": np.dtype(dtype).name, "shape": list(shape), "device": self.device}
        reply = self.call("array_new", kind=kind, **fields)
        handle = Handle(reply["id"], dtype, shape)
        if kind == "shared":
            handle.values = self.view(reply, dtype, shape)
        return handle

    def put(self, kind, values):
        handle = self.new_array(kind, values.dtype, values.shape)
        if kind == "shared":
            handle.values[...] = values
        else:
            self.call("array_write", id=handle.id, data=values.tobytes())
        return handle

    def get(self, handle):
        if handle.values is not None:
            return handle.values
        data = self.call("array_read", id=handle.id)["data"]
        return np.frombuffer(data, handle.dtype).reshape(handle.shape)

    def map(self, handle, writable):
        reply = self.call("array_map", id=handle.id, writable=writable)
        return self.view(reply, handle.dtype, handle.shape)
