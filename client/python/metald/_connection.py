"""One libmetald client, which any number of threads can use.

The C client is for one thread at a time, so a lock guards it. A caller that has the connection to
itself waits in C for a moment, which is the fastest way. Every longer wait is on a Python lock,
which Ctrl-C interrupts, while a thread of the connection reads the replies. No other thread handles
a reply that is not its own, so an interrupt cannot lose one.
"""

import ctypes
import os
import select
import socket
import threading
import weakref
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from queue import SimpleQueue
from typing import Any, TypeVar

import msgpack  # type: ignore[import-untyped]

from . import _native
from ._errors import NoDaemonError
from ._values import plain

Fields = dict[str, Any]
Task = Callable[[], object]
Cache = TypeVar("Cache")

# Turns a result into objects that free what it holds, before anything can interrupt or drop it.
# It gets the connection, the C job and the result, and runs under the lock.
Adopt = Callable[["Connection", int, Any], Any]

_WAIT_IN_C_SECONDS = 0.005

# The daemon stops reading from a client that is far ahead, and a send then blocks in C. That is
# possible once the unanswered requests could fill the socket's buffer.
_SAFE_BACKLOG = 128 << 10
_LEAST_COST = 1 << 10
_LARGEST_PROMPT_MESSAGE = 4 << 20


class Worker:
    """A thread that runs tasks in order, until this object is gone. `do` is safe in a finalizer."""

    def __init__(self, name: str) -> None:
        tasks: SimpleQueue[Task | None] = SimpleQueue()
        self.do = tasks.put
        threading.Thread(target=self._work, args=(tasks,), name=name, daemon=True).start()
        weakref.finalize(self, tasks.put, None).atexit = False

    @staticmethod
    def _work(tasks: "SimpleQueue[Task | None]") -> None:
        while task := tasks.get():
            task()
            del task


class Exchange:
    """A request and, later, its outcome. `on_end` runs under the lock, so it must not wait."""

    __slots__ = ("adopt", "cost", "error", "is_abandoned", "job", "on_end", "result")

    def __init__(self, adopt: Adopt | None, on_end: Task) -> None:
        self.adopt = adopt
        self.on_end = on_end
        self.job = 0
        self.cost = 0
        self.is_abandoned = False
        self.result: Any = None
        self.error: Exception | None = None


def _held_lock() -> threading.Lock:
    lock = threading.Lock()
    lock.acquire()
    return lock


class Connection:
    _handle: int | None = None

    def __init__(self, path: _native.StrPath | None, may_start: bool) -> None:
        self.is_usable = True
        self._caches: dict[type, Any] = {}
        self._lock = threading.Lock()
        self._packers: list[Any] = []
        self._pending: dict[int, Exchange] = {}
        self._backlog = 0
        self._chores: deque[Task] = deque()
        self._alarm: socket.socket | None = None  # wakes the reader, while there is one
        self._size = ctypes.c_size_t()
        self._size_address = ctypes.addressof(self._size)
        options = _native.Options(
            size=ctypes.sizeof(_native.Options),
            socket=None if path is None else _native.c_string(path),
            flags=0 if may_start else _native.NO_START,
        )
        self._handle = _native.connect(options)
        if not self._handle:
            raise _native.latest_error()
        self._descriptor: int = _native.descriptor(self._handle)
        _connections.add(self)

    def __del__(self, disconnect: Any = _native.disconnect) -> None:
        disconnect(self._handle)

    def close(self) -> None:
        """Ends every wait and cancels the jobs. Other threads may still be inside the C client,
        so that goes only with this object."""
        self.is_usable = False
        self._caches.clear()
        if self._handle:
            with suppress(OSError), socket.socket(fileno=os.dup(self._descriptor)) as duplicate:
                duplicate.shutdown(socket.SHUT_RDWR)

    def leave_to_parent(self) -> None:
        """After a fork. The C client is not freed, since a thread may have been inside it."""
        if self._handle:
            os.close(self._descriptor)
        self._handle = None
        self.is_usable = False

    @cached_property
    def finisher(self) -> Worker:
        """For what follows a reply, and may take long or make requests."""
        return Worker("metald finisher")

    @cached_property
    def _reader(self) -> Worker:
        return Worker("metald reader")

    @cached_property
    def _bell(self) -> tuple[socket.socket, socket.socket]:
        ends = socket.socketpair()
        for end in ends:
            end.setblocking(False)
            weakref.finalize(self, end.close).atexit = False
        return ends

    @cached_property
    def _sender(self) -> Worker:
        return Worker("metald sender")

    def cache(self, kind: type[Cache]) -> Cache:
        """What another module keeps for as long as the connection lasts."""
        found: Cache | None = self._caches.get(kind)
        return self._caches.setdefault(kind, kind()) if found is None else found

    def call(self, method: bytes, fields: Fields, adopt: Adopt | None = None) -> Any:
        """Returns the result. If the wait is interrupted, the request is cancelled."""
        message = self._pack(fields)
        ended = _held_lock()
        exchange = Exchange(adopt, ended.release)
        try:
            if not self._send_alone(exchange, method, message):
                self._send(exchange, method, message)
            ended.acquire()
        except BaseException:
            self.abandon(exchange)
            raise
        if exchange.error:
            try:
                raise exchange.error
            finally:
                # A cycle through the traceback would keep the caller's arrays.
                exchange.error = None
        return exchange.result

    def send(self, exchange: Exchange, method: bytes, fields: Fields) -> None:
        """Returns when the request is on its way."""
        message = self._pack(fields)
        try:
            self._send(exchange, method, message)
        except BaseException:
            self.abandon(exchange)
            raise

    def abandon(self, exchange: Exchange) -> None:
        exchange.is_abandoned = True
        exchange.result = None
        self._do_soon(partial(self._cancel, exchange))

    def tell(self, method: bytes, fields: Fields) -> None:
        """Sends a request before any later one, and ignores the reply. Safe in a finalizer."""
        self._do_soon(partial(self._send_and_forget, method, fields))

    def _pack(self, fields: Fields) -> bytes:
        """A new packer costs as much as packing a small job does."""
        if not self.is_usable:
            raise NoDaemonError("the connection has ended, or belongs to the parent process")
        try:
            packer = self._packers.pop()
        except IndexError:
            packer = msgpack.Packer(default=plain)
        message: bytes = packer.pack(fields)
        if len(message) <= _LARGEST_PROMPT_MESSAGE:
            self._packers.append(packer)
        return message

    def _send_alone(self, exchange: Exchange, method: bytes, message: bytes) -> bool:
        """The short way, if it is open."""
        with self._lock:
            if self._pending or len(message) > _LARGEST_PROMPT_MESSAGE:
                return False
            try:
                job = self._submit(exchange, method, message)
                if job and _native.wait_for(job, _WAIT_IN_C_SECONDS):
                    self._collect(job)
            finally:
                if self._pending:
                    self._call_reader()
        if self._chores:
            self._try_chores()
        return True

    def _send(self, exchange: Exchange, method: bytes, message: bytes) -> None:
        room = _SAFE_BACKLOG - self._backlog if self._pending else _LARGEST_PROMPT_MESSAGE
        if len(message) <= room:
            self._send_now(exchange, method, message)
            return
        sent = _held_lock()
        self._sender.do(partial(self._send_now, exchange, method, message))
        self._sender.do(sent.release)
        sent.acquire()

    def _send_now(self, exchange: Exchange, method: bytes, message: bytes) -> None:
        with self._lock:
            try:
                if not exchange.is_abandoned:
                    self._submit(exchange, method, message)
            finally:
                self._call_reader()

    def _do_soon(self, chore: Task) -> None:
        """What cannot be done at once is left to the reader, or to the next request."""
        if self.is_usable:
            self._chores.append(chore)
            self._try_chores()

    def _try_chores(self) -> None:
        """A finalizer may run on the thread that has the lock. Whoever has it calls this next."""
        if not self._lock.locked():
            with self._lock:
                if self._backlog < _SAFE_BACKLOG:
                    self._do_chores()
        self._wake_reader()

    def _wake_reader(self) -> None:
        """Any call of the C client may have read replies that the socket then no longer shows."""
        if alarm := self._alarm:
            with suppress(BlockingIOError):
                alarm.send(b"!")

    def _read_replies(self) -> None:
        bell = self._bell[0]
        poller = select.poll()
        poller.register(self._descriptor, select.POLLIN)
        poller.register(bell, select.POLLIN)
        while self._catch_up():
            if any(descriptor != self._descriptor for descriptor, _ in poller.poll()):
                bell.recv(4096)
        if self._chores:
            self._try_chores()

    def _catch_up(self) -> bool:
        """Returns whether any reply is still to come."""
        with self._lock:
            self._do_chores()
            while job := _native.next_finished(self._handle):
                self._collect(job)
                self._do_chores()
            if not self._pending:
                self._alarm = None
            return bool(self._pending)

    # The caller of each of the rest holds the lock.

    def _call_reader(self) -> None:
        if self._alarm:
            self._wake_reader()
        else:
            alarm = self._bell[1]
            self._reader.do(self._read_replies)
            self._alarm = alarm

    def _do_chores(self) -> None:
        while self._chores:
            self._chores.popleft()()

    def _submit(self, exchange: Exchange, method: bytes, message: bytes) -> int:
        if self._chores:
            self._do_chores()
        job: int = _native.request_submit(self._handle, method, message, len(message))
        if not job:
            exchange.error = _native.latest_error()
            exchange.on_end()
            return 0
        exchange.job = job
        exchange.cost = len(message) + _LEAST_COST
        self._backlog += exchange.cost
        self._pending[job] = exchange
        return job

    def _send_and_forget(self, method: bytes, fields: Fields) -> None:
        message = msgpack.packb(fields)
        _native.job_free(_native.request_submit(self._handle, method, message, len(message)))

    def _cancel(self, exchange: Exchange) -> None:
        if self._pending.get(exchange.job) is exchange:
            self._send_and_forget(b"cancel", {"request": _native.job_request_id(exchange.job)})
        exchange.result = None

    def _collect(self, job: int) -> None:
        exchange = self._pending.pop(job, None)
        if exchange is None:
            _native.job_free(job)
            return
        self._backlog = self._backlog - exchange.cost if self._pending else 0
        try:
            self._read_outcome(job, exchange)
        except Exception as error:
            exchange.error = error
        finally:
            _native.job_free(job)
        exchange.on_end()

    def _read_outcome(self, job: int, exchange: Exchange) -> None:
        reply = _native.job_reply(job, self._size_address)
        if not reply:
            exchange.error = _native.latest_error()
            if isinstance(exchange.error, NoDaemonError):
                self.is_usable = False
            return
        result = msgpack.unpackb(_native.memory_at(reply, self._size.value, _native.READ_ONLY))
        if exchange.adopt:
            result = exchange.adopt(self, job, result)
        if not exchange.is_abandoned:
            exchange.result = result


_connections: "weakref.WeakSet[Connection]" = weakref.WeakSet()


def _leave_all_to_parent() -> None:
    for connection in _connections:
        connection.leave_to_parent()


os.register_at_fork(after_in_child=_leave_all_to_parent)
