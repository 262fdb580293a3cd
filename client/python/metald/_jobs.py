"""A job, from its request to its result."""

import concurrent.futures
from collections.abc import Generator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from ._arguments import RAW_TYPES, Arguments
from ._arrays import Array
from ._connection import Connection, Exchange, Fields
from ._errors import BadArgumentError, warn
from ._memory import block_of, copy
from ._outputs import Result, adopt_outputs, decode
from ._signatures import Key, Parameter, match, parameters_of
from ._structs import assign
from ._values import Zeros, as_array

JOB_OPTIONS = frozenset(
    ["device", "priority", "timeout", "repeat", "store", "check", "accept_damage"]
)
STEP_OPTIONS = frozenset(["threads", "groups", "group_size", "constants"])
RUN_OPTIONS = JOB_OPTIONS | STEP_OPTIONS

_NOT_FILLED = (Array, Zeros, Mapping, list, tuple, int, float, np.generic, str, *RAW_TYPES)


def take_options(fields: Fields, keywords: Fields, options: frozenset[str]) -> Fields:
    """Moves the options into `fields`, and returns the arguments."""
    named = {}
    for name, value in keywords.items():
        if name not in options:
            named[name] = value
        elif value is not None:
            fields[name] = value
    if isinstance(fields.get("constants"), Mapping):
        fields["constants"] = {str(name): value for name, value in fields["constants"].items()}
    named.update(named.pop("named_args", None) or {})
    return {name: value for name, value in named.items() if value is not None}


class Job(Arguments):
    __slots__ = ("_named", "_out", "fields", "method")

    def __init__(self, connection: Connection, method: bytes, fields: Fields) -> None:
        super().__init__(connection)
        self.method = method
        self.fields = fields
        self._named: Fields = {}
        self._out: Any = None

    def bind(self, args: Sequence[Any], keywords: Fields) -> "Job":
        """For a `run` whose fields say which kernel it is."""
        fields, encode, find = self.fields, self.encode, self._find
        if keywords:
            self._named = take_options(fields, keywords, RUN_OPTIONS)
            named = self._take_out() if "out" in self._named else self._named
            fields["named_args"] = {name: encode(named[name], name, find) for name in named}
        fields["args"] = [encode(value, index, find) for index, value in enumerate(args)]
        return self

    def _find(self, key: Key) -> Parameter | None:
        parameters = parameters_of(self.connection, self.fields, self.fields.get("device"))
        return match(parameters, key, self._named)

    def _take_out(self) -> Fields:
        """As in NumPy, an array that is given as `out` gets the result, and is the result."""
        out = self._named["out"]
        if isinstance(out, Array):
            self._out = out
        if isinstance(out, _NOT_FILLED):
            return self._named
        target = self.targets["out"] = as_array(out)
        if not target.flags.writeable:
            raise BadArgumentError("'out' is read-only")
        if block_of(target):
            self._out = target
        elif "library" not in self.fields and "." not in self.fields["kernel"]:
            # A built-in does not read it.
            return self._named | {"out": Zeros(target.shape)}
        return self._named

    def run(self) -> Result:
        return self.finish(self.connection.call(self.method, self.fields, adopt_outputs))

    def submit(self) -> "Future":
        return Future(self)

    def finish(self, reply: Fields) -> Result:
        self.return_carriers()
        result = Result()
        for name, output in reply.pop("outputs").items():
            result[name] = decode(self.connection, output, self.targets.get(name))
        result._facts = reply
        if self.structs or self.targets or self._out is not None:
            self._deliver(result)
        for warning in reply["warnings"]:
            warn(warning)
        return result

    def _deliver(self, result: Result) -> None:
        for name, (struct, shape) in self.structs.items():
            if name in result:
                result[name] = struct.unpack(result[name], shape)
        for name, target in self.targets.items():
            if result.get(name, target) is target:
                continue
            if (target.dtype, target.shape) == (result[name].dtype, result[name].shape):
                copy(target, result[name])
            else:
                assign(target, result[name], name)
            result[name] = target
        if self._out is not None:
            result["out"] = self._out


class Future(concurrent.futures.Future[Result]):
    """A job that has been sent. It can also be awaited.

    Callbacks run on the thread that ends the client's futures, so they must not wait for one.
    """

    def __init__(self, job: Job) -> None:
        super().__init__()
        connection = job.connection
        self._job: Job | None = job
        self._exchange: Exchange | None = Exchange(
            adopt_outputs, partial(connection.finisher.do, self._finish)
        )
        fields, job.fields = job.fields, {}
        connection.send(self._exchange, job.method, fields)
        for block, by_copy in job.blocks.items():
            block.users[self] = by_copy
            self.add_done_callback(block.users.pop)

    def cancel(self) -> bool:
        """True unless the job has ended. One that is on the device runs on, unheeded."""
        job, exchange = self._job, self._exchange
        if not super().cancel():
            return False
        if job and exchange and not exchange.is_abandoned:
            job.connection.abandon(exchange)
        return True

    def __await__(self) -> Generator[Any, None, Result]:
        import asyncio  # which is slow to import, and has been wherever this is called

        return asyncio.wrap_future(self).__await__()

    def _finish(self) -> None:
        is_wanted = self.set_running_or_notify_cancel()
        job, exchange = self._job, self._exchange
        self._job = self._exchange = None
        if not (is_wanted and job and exchange):
            return
        if exchange.error:
            self.set_exception(exchange.error)
            return
        try:
            result = job.finish(exchange.result)
        except Exception as error:
            self.set_exception(error)
        else:
            self.set_result(result)
