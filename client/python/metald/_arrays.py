"""Resident arrays, with and without a name."""

import math
import operator
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from ._connection import Connection, Fields
from ._dlpack import CPU, CUDA, Export
from ._elements import Element, element_of, has_layout
from ._errors import BadArgumentError, Error, LimitError, NoDaemonError
from ._expressions import Expression
from ._memory import Block, Handle, copy, download, new_result, upload
from ._operators import Operators, broadcast
from ._outcomes import call_site
from ._outputs import OUTPUT_FIELDS, adopt_outputs, decode
from ._values import AnyArray, Dtype, Shape

if TYPE_CHECKING:
    from ._client import Client

_settling = threading.Lock()


def _new_bytes(element: Element, shape: Shape) -> AnyArray:
    return new_result(np.dtype(np.uint8), (math.prod(shape) * element.stored.itemsize,))


class _Mapping(Block):
    """The daemon's copy of a resident array. It is written back as it is when it is let go."""

    release_method = b"array_unmap"

    def commit(self, connection: Connection) -> None:
        connection.call(self.release_method, {"id": self.id})
        self.id = 0


class Array(Operators):
    """Memory that stays on a device between jobs, and that kernels change in place. It has NumPy's
    operators, whose results stay there too.

    One without a name is freed with the last of its slices. One with a name stands for whichever
    array has that name at each use, and can be pickled.
    """

    def __init__(
        self,
        client: "Client",
        identity: Handle | Expression | str,
        dtype: Dtype | None = None,
        shape: Shape | None = None,
    ) -> None:
        self._client = client
        self._identity = identity
        self._structs = dtype if dtype is not None and dtype.names else None  # in raw bytes
        self._shape = shape  # if it is known without asking
        # It is all of the memory, or some rows, or else the numbers from one on, under its shape.
        self._rows: slice | None = None
        self._start: int | None = None

    def __bool__(self) -> bool:
        return bool(self.read())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __format__(self, spec: str) -> str:
        return format(self.read(), spec) if spec else repr(self)

    def __index__(self) -> int:
        return operator.index(self.read())

    def __iter__(self) -> Iterator[Any]:
        return iter(self.read())

    def __contains__(self, value: Any) -> bool:
        return value in self.read()

    def item(self) -> Any:
        return self.read().item()

    def tolist(self) -> Any:
        return self.read().tolist()

    @property
    def name(self) -> str | None:
        return self._identity if isinstance(self._identity, str) else None

    @property
    def version(self) -> int:
        """How often a named array has changed, after the jobs that were submitted before."""
        return self.wait(0)

    def wait(self, after: int, timeout: float | None = None) -> int:
        """Sleeps until a named array's version is above `after`, and returns that version."""
        connection = self._client._connect()
        fields = self._name_for(connection) | {"size": 0, "after": after, "timeout": timeout}
        return int(connection.call(b"array_read", fields)["version"])

    @property
    def device(self) -> str:
        return str(self._describe()["device"])

    @property
    def dtype(self) -> Dtype:
        return self._layout(self._describe())[0].visible.base

    @property
    def shape(self) -> Shape:
        if self._shape is not None:
            return self._shape
        element, shape, _ = self._layout(self._describe())
        if not self.name:
            self._shape = shape + element.visible.shape
        return shape + element.visible.shape

    def __len__(self) -> int:
        shape = self.shape
        if not shape:
            raise TypeError("the array has no axis")
        return shape[0]

    def __repr__(self) -> str:
        facts = self._identity.facts if isinstance(self._identity, Handle) else {}
        if self.name:
            # Unlike a read, the list waits for no job.
            with suppress(Error):
                facts = next((row for row in self._client.arrays() if row["name"] == self.name), {})
        words = ["metald.Array", *([repr(self.name)] if self.name else [])]
        if "type" in facts:
            shape = facts["shape"][:-1] if "element" in facts else facts["shape"]
            shape = shape if self._start is None else list(self.shape)
            words.append(f"{facts.get('element', facts['type'])} {shape}")
        elif self._shape is not None:
            words.append(str(list(self._shape)))
        rows = f"[{self._rows.start}:{self._rows.stop}]" if self._rows else ""
        return f"<{' '.join(words)}{rows}>"

    def __getitem__(self, key: Any) -> "Array":
        """Elements that are next to each other are the same memory, and others are a copy. Of a
        named array, only rows such as [2:5] are the same memory."""
        if not isinstance(key, slice) or key.step not in (None, 1) or self._start is not None:
            return self._pick(key)._apart_from_its_name()
        chosen = range(len(self))[key]
        start = chosen.start + (self._rows.start if self._rows else 0)
        shape = None if self.name else (len(chosen), *self.shape[1:])
        part = Array(self._client, self._identify(), self._structs, shape)
        part._rows = slice(start, start + len(chosen))
        return part

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> Any:
        return self.__array_namespace__()._call_ufunc(ufunc, method, operands, options)

    def __array_function__(self, function: Any, _: Any, args: Any, options: Any) -> Any:
        return self.__array_namespace__()._call_function(function, args, options)

    def __array_namespace__(self, *, api_version: str | None = None) -> ModuleType:
        from . import xp  # which needs this class

        return xp

    def __dlpack_device__(self) -> tuple[int, int]:
        if not self.device.startswith("cuda"):
            return CPU, 0
        identity = self._identify()
        if isinstance(identity, Handle) and not identity.is_frame:
            return self._export(identity).device
        return CUDA, self._client._export_new(self.device, {"dtype": "raw", "shape": [0]}).device[1]

    def __dlpack__(self, *, stream: Any = None, copy: bool | None = None, **options: Any) -> object:
        """Its own memory, when the jobs on it have ended. A frame and a named array, which others
        have too, give a copy on the device."""
        identity = self._identify()
        if copy or not isinstance(identity, Handle) or identity.is_frame:
            if copy is False:
                raise BufferError("a frame or a named array goes to another library only as a copy")
            return self.copy().__dlpack__(**options)
        element, shape, offset = self._layout(self._describe())
        if "layout" in identity.facts:
            raise BufferError(f"DLPack has no type for {identity.facts['element']}")
        export = self._export(identity)
        self._await_jobs(self._client._connect(), accept_damage=False)
        return export.capsule(element.stored, shape, offset, **options)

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
        with self._outcome_checked():
            return self._read(self._client._connect(), accept_damage)

    def _read(self, connection: Connection, accept_damage: bool) -> AnyArray:
        fields = self._name_for(connection) | {"accept_damage": accept_damage}
        facts = None if self.name else self._describe()
        if facts and facts["type"] != "bfloat16":
            element, shape, fields["offset"] = self._layout(facts)
            data = download(connection, fields, _new_bytes(element, shape))
            return element.unpack(data, shape)
        # Structs and padded vectors come only in the reply, and may be too many for one.
        with suppress(LimitError):
            reply = connection.call(b"get", fields | self._bounds() | OUTPUT_FIELDS, adopt_outputs)
            values: AnyArray = decode(connection, reply["value"])
            if self._structs is None:
                return values
            element, shape, _ = self._layout(self._describe())
            return values if values.dtype.names else element.unpack(values, shape)
        mapping = connection.call(b"array_map", fields, _Mapping)
        try:
            return self._copy_of(mapping)
        finally:
            mapping.free()

    def write(self, values: Any) -> None:
        """After the jobs that were submitted before. The values are broadcast as in NumPy."""
        if isinstance(values, Array):
            self._assign("{}", values)
            return
        connection = self._client._connect()
        self._prepare_for_change()
        element, shape, offset = self._layout(self._describe())
        packed = element.pack(connection, values, "the array")
        shape += element.visible.shape
        try:
            source = np.broadcast_to(packed, shape)
        except ValueError:
            raise BadArgumentError(f"values of shape {packed.shape} do not fit {shape}") from None
        upload(connection, self._name_for(connection) | {"offset": offset}, element.pad(source))

    @contextmanager
    def locked(self) -> Iterator[AnyArray]:
        """Gives a copy to change, and writes it back unless the block raises. Meanwhile other
        clients' jobs on the array wait, and this client's fail."""
        connection = self._client._connect()
        self._prepare_for_change()
        fields = self._name_for(connection) | {"writable": True}
        mapping = connection.call(b"array_map", fields, _Mapping)
        try:
            values = self._copy_of(mapping)
            yield values
            element, shape, offset = self._layout(mapping.facts)
            mapped: AnyArray = np.ndarray(shape, element.stored, np.asarray(mapping), offset)
            copy(element.unpadded(mapped), element.pack(connection, values, "the array"))
            mapping.commit(connection)
        finally:
            mapping.free()

    def free(self) -> None:
        """Frees an array without a name now. Jobs that were submitted keep its memory."""
        if isinstance(self._identity, Expression):
            self._identity = Handle.of(weakref.ref(self._client._connect()), {"id": 0})
        if isinstance(self._identity, Handle):
            self._identity.compute_dependents()
            self._identity.free()

    def reference(self, connection: Connection) -> Fields:
        """The protocol's value for it."""
        identity = self._identity
        if (
            isinstance(identity, Handle)
            and not (self._rows or identity.export)
            and self._start is None
            and identity.id
            and identity.connection() is connection
        ):
            return {"kind": "array", "id": identity.id}
        return {"kind": "array", **self._name_for(connection), **self._bounds()}

    # Computing

    def _identify(self) -> Handle | str:
        """Starts the job for an expression."""
        expression = self._identity
        if not isinstance(expression, Expression):
            return expression
        text, values = expression.spell()
        call = f"{text} at {' and '.join(expression.sites)}"
        (result,) = self._client._start_builtin("map", call, {"expression": text, **values})
        with _settling:
            if self._identity is expression:
                self._identity = result._identity
        return self._identify()

    @property
    def _can_change_unseen(self) -> bool:
        identity = self._identity
        return isinstance(identity, str) or (isinstance(identity, Handle) and bool(identity.export))

    def _express(self, template: str, operands: tuple[Any, ...]) -> Expression:
        leaves: list[Any] = []
        texts, sites, operations = [], [call_site()], 1
        for operand in operands:
            inner = operand._identity if isinstance(operand, Array) else None
            if isinstance(inner, Expression) and inner.is_long:
                operand._identify()
            elif isinstance(inner, Expression):
                texts.append(inner.template)
                leaves += inner.operands
                sites = [*inner.sites, *sites]
                operations += inner.operations
                continue
            texts.append("{}")
            leaves.append(operand)
        shape = broadcast(
            *(each.shape if isinstance(each, Array) else np.shape(each) for each in operands)
        )
        return Expression(
            template.format(*texts), tuple(leaves), shape, operations, tuple(dict.fromkeys(sites))
        )

    def _apply(self, template: str, *operands: Any) -> "Array":
        """It waits for more operations, unless an operand could be changed meanwhile."""
        expression = self._express(template, operands)
        result = Array(self._client, expression, shape=expression.shape)
        for operand in expression.operands:
            if isinstance(operand, Array) and not operand._can_change_unseen:
                handle = operand._identify()
                if isinstance(handle, Handle):
                    handle.add_dependent(result)
            elif not isinstance(operand, int | float | np.generic):
                result._identify()
        return result

    def _assign(self, template: str, *operands: Any) -> None:
        """In place, and so in its own type and shape."""
        expression = self._express(template, operands)
        if broadcast(expression.shape, self.shape) != self.shape:
            raise BadArgumentError(f"values of shape {expression.shape} do not fit {self.shape}")
        if expression.shape != self.shape:
            expression = self._express(f"where(False, {{}}, {template})", (self, *operands))
        identity = self._identify()
        if any(self._overlaps(each) for each in expression.operands):
            whole = Array(self._client, expression, shape=expression.shape)
            whole._identify()
            expression = self._express("{}", (whole,))
        text, values = expression.spell()
        if isinstance(identity, Handle):
            identity.compute_dependents()
        call = f"{text} at {' and '.join(expression.sites)}"
        self._client._start_builtin("map", call, {"expression": text, **values}, into=self)

    def _overlaps(self, other: Any) -> bool:
        """Whether it may be another part of the same memory."""
        if not isinstance(other, Array) or other is self:
            return False
        return other._identity is self._identity or bool(self.name and other.name == self.name)

    def _compute(self, kernel: str, shape: Shape | None, /, **arguments: Any) -> "Array":
        (result,) = self._client._start_builtin(kernel, f"{kernel} at {call_site()}", arguments)
        result._shape = shape
        return result

    def _view(self, start: int, shape: Shape) -> "Array":
        """Its own numbers from `start` on."""
        identity = self._identify()
        facts = self._describe() if self.name else getattr(identity, "facts", {})
        if "layout" in facts or self._structs is not None:
            raise TypeError("an array of structs or padded vectors takes only slices such as [2:5]")
        if self._rows:
            start += self._rows.start * math.prod(self.shape[1:])
        view = Array(self._client, identity, shape=shape)
        view._start = start + (self._start or 0)
        return view

    def _apart_from_its_name(self) -> "Array":
        """A place among a named array's numbers would mean another once that is replaced."""
        return self.copy() if self.name else self

    def _export(self, handle: Handle) -> Export:
        """Moves it, with all its views, to memory that this process can map."""
        if not handle.export:
            facts = self._describe()
            form = {"dtype": facts["type"], "shape": facts["shape"]}
            handle.compute_dependents()
            export = self._client._export_new(facts["device"], form)
            values = {"expression": "x", "x": {"kind": "array", "id": handle.id}}
            if facts["type"] == "raw":
                raise BufferError("DLPack has no type for structs or raw bytes")
            values["out"] = {"kind": "array", "id": export.id}
            with self._outcome_checked():
                self._client.request("run", kernel="map", args=values)
            handle.free()
            handle.id, handle.export = export.id, export
        return handle.export

    def _prepare_for_change(self) -> None:
        identity = self._identify()
        if isinstance(identity, Handle):
            identity.compute_dependents()

    @contextmanager
    def _outcome_checked(self) -> Iterator[None]:
        """Around a request that comes behind the array's jobs. An error of theirs is the cause."""
        identity = self._identify()
        outcome = identity.outcome if isinstance(identity, Handle) else None
        try:
            yield
        finally:
            if outcome and isinstance(identity, Handle):
                # One that was changed in place is still there, and is of use again.
                if "type" in identity.facts and identity.outcome is outcome:
                    identity.outcome = None
                self._client._unsettled.check(outcome)

    # What the daemon knows

    def _bounds(self) -> Fields:
        if self._start is not None:
            return {"start": self._start, "shape": self._shape}
        return {"from": self._rows.start, "to": self._rows.stop} if self._rows else {}

    def _name_for(self, connection: Connection) -> Fields:
        identity = self._identify()
        if isinstance(identity, str):
            return {"name": identity}
        own = identity.connection()
        if own is None or not own.is_usable:
            raise NoDaemonError("the array has gone with its connection, or is another process's")
        if own is not connection:
            raise BadArgumentError("the array belongs to another client; share it by a name")
        if not identity.id:
            gone = "frame has been released" if identity.is_frame else "array has been freed"
            raise BadArgumentError(f"the {gone}")
        if identity.export:
            identity.export.finish_others()
        return {"id": identity.id}

    def _await_jobs(self, connection: Connection, *, accept_damage: bool) -> Fields:
        """Reading nothing waits for the jobs that write it, and gives its facts."""
        with self._outcome_checked():
            fields = self._name_for(connection) | {"size": 0, "accept_damage": accept_damage}
            facts: Fields = connection.call(b"array_read", fields)
            if isinstance(self._identity, Handle):
                self._identity.facts = facts
        return facts

    def _describe(self) -> Fields:
        identity = self._identify()
        if isinstance(identity, Handle) and "type" in identity.facts:
            return identity.facts
        return self._await_jobs(self._client._connect(), accept_damage=True)

    def _layout(self, facts: Fields) -> tuple[Element, Shape, int]:
        """The type, the shape in such elements, and the offset of the first one."""
        element, shape = element_of(facts)
        if (structs := self._structs) is not None and not has_layout(structs, element.stored):
            if "layout" in facts or (facts["type"], shape[-1:]) != ("raw", (structs.itemsize,)):
                raise BadArgumentError(
                    f"'{self.name}' does not hold structs of the dtype {structs}"
                )
            element, shape = Element(structs, structs), shape[:-1]
        if self._start is not None:
            return element, self.shape, self._start * element.stored.itemsize
        if not self._rows:
            return element, shape, 0
        if not shape or shape[0] < self._rows.stop:
            raise BadArgumentError(f"the slice is outside the array's elements, which are {shape}")
        offset = self._rows.start * math.prod(shape[1:]) * element.stored.itemsize
        return element, (self._rows.stop - self._rows.start, *shape[1:]), offset

    def _copy_of(self, mapping: Block) -> AnyArray:
        element, shape, offset = self._layout(mapping.facts)
        data = _new_bytes(element, shape)
        copy(data, np.asarray(mapping)[offset : offset + data.size])
        return element.unpack(data, shape)
