"""What a resident array computes. Each call starts a job, or adds to an expression, and returns."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import DTypeLike

from ._errors import BadArgumentError
from ._indexing import is_basic, select
from ._values import Shape, ShapeLike, name_of, shape_of, storable_dtype

if TYPE_CHECKING:
    from ._arrays import Array

Axes = int | Sequence[int] | None


def _binary(symbol: str, *, is_reflected: bool = False) -> "Callable[[Any, Any], Array]":
    def apply(array: "Array", other: Any) -> "Array":
        if not is_operand(other):
            return NotImplemented  # type: ignore[no-any-return]
        operands = (other, array) if is_reflected else (array, other)
        return array._apply(f"({{}} {symbol} {{}})", *operands)

    return apply


def _in_place(symbol: str) -> "Callable[[Any, Any], Array]":
    def apply(array: "Array", other: Any) -> "Array":
        array._assign(f"({{}} {symbol} {{}})", array, other)
        return array

    return apply


def _unary(template: str) -> "Callable[[Any], Array]":
    return lambda array: cast("Array", array)._apply(template, array)


def is_operand(value: Any) -> bool:
    return isinstance(value, Operators | int | float | list | tuple | np.ndarray | np.generic)


def axes_of(axis: Axes, rank: int) -> tuple[int, ...]:
    axes = tuple(range(rank)) if axis is None else shape_of(axis)
    if not all(-rank <= each < rank for each in axes):
        raise BadArgumentError(f"there is no axis {axis} in an array of {rank} axes")
    return tuple(each % rank for each in axes)


def product_shape(left: Shape, right: Shape) -> Shape:
    if not left or not right or left[-1] != right[-min(len(right), 2)]:
        raise BadArgumentError(f"the shapes {left} and {right} do not multiply")
    columns = right[-1:] if len(right) > 1 else ()
    return (*broadcast(left[:-2], right[:-2]), *left[-2:-1], *columns)


def broadcast(*shapes: Shape) -> Shape:
    if len(distinct := set(shapes) - {()}) <= 1:
        return next(iter(distinct), ())
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise BadArgumentError(
            f"the shapes {' and '.join(map(str, shapes))} do not broadcast"
        ) from None


class Operators:
    """The part of `Array` that has NumPy's operators and methods."""

    __add__, __radd__, __iadd__ = _binary("+"), _binary("+", is_reflected=True), _in_place("+")
    __sub__, __rsub__, __isub__ = _binary("-"), _binary("-", is_reflected=True), _in_place("-")
    __mul__, __rmul__, __imul__ = _binary("*"), _binary("*", is_reflected=True), _in_place("*")
    __mod__, __rmod__, __imod__ = _binary("%"), _binary("%", is_reflected=True), _in_place("%")
    __and__, __rand__, __iand__ = _binary("&"), _binary("&", is_reflected=True), _in_place("&")
    __xor__, __rxor__, __ixor__ = _binary("^"), _binary("^", is_reflected=True), _in_place("^")
    __or__, __ror__, __ior__ = _binary("|"), _binary("|", is_reflected=True), _in_place("|")
    __truediv__, __itruediv__ = _binary("/"), _in_place("/")
    __floordiv__, __ifloordiv__ = _binary("//"), _in_place("//")
    __lshift__, __ilshift__ = _binary("<<"), _in_place("<<")
    __rshift__, __irshift__ = _binary(">>"), _in_place(">>")
    __rtruediv__, __rfloordiv__ = _binary("/", is_reflected=True), _binary("//", is_reflected=True)
    __rlshift__, __rrshift__ = _binary("<<", is_reflected=True), _binary(">>", is_reflected=True)
    __rpow__, __ipow__ = _binary("**", is_reflected=True), _in_place("**")
    __lt__, __le__, __gt__, __ge__ = _binary("<"), _binary("<="), _binary(">"), _binary(">=")
    __eq__, __ne__ = _binary("=="), _binary("!=")  # type: ignore[assignment]
    __neg__, __invert__, __abs__ = _unary("(-{})"), _unary("(~{})"), _unary("abs({})")
    __pos__ = copy = _unary("{}")
    __hash__ = None  # type: ignore[assignment]

    @property
    def _array(self) -> "Array":
        return cast("Array", self)

    @property
    def ndim(self) -> int:
        return len(self._array.shape)

    @property
    def size(self) -> int:
        return math.prod(self._array.shape)

    def __pow__(self, exponent: Any) -> "Array":
        if type(exponent) is int and 0 <= exponent <= 4:
            return self._array._apply(f"({{}} ** {exponent})", self)
        return _binary("**")(self, exponent)

    def __matmul__(self, other: Any) -> "Array":
        shape = product_shape(self._array.shape, np.shape(other))
        return self._array._compute("matmul", shape, a=self, b=other)

    def __rmatmul__(self, other: Any) -> "Array":
        shape = product_shape(np.shape(other), self._array.shape)
        return self._array._compute("matmul", shape, a=other, b=self)

    def astype(self, dtype: DTypeLike) -> "Array":
        """A float that is outside an integer type saturates."""
        name = name_of(storable_dtype(dtype))
        if name == "float64":
            raise BadArgumentError("kernels have no float64; use float32")
        return self._array._apply(f"{name}({{}})", self)

    def reshape(self, *shape: ShapeLike) -> "Array":
        """The same memory, unless the array has a name. One extent may be -1."""
        given = shape_of(shape[0]) if len(shape) == 1 else shape_of(cast("Shape", shape))
        try:
            found = np.broadcast_to(False, self.size).reshape(given).shape
        except ValueError as error:
            raise BadArgumentError(str(error)) from None
        return self._array._view(0, found)._apart_from_its_name()

    def transpose(self, *axes: int | Sequence[int] | None) -> "Array":
        """A copy, where NumPy gives a view."""
        given = cast("Axes", axes[0] if len(axes) == 1 else axes or None)
        order = axes_of(given, self.ndim)[:: -1 if given is None else 1]
        if sorted(order) != list(range(self.ndim)):
            raise BadArgumentError(f"the axes {given} are not each of the array's {self.ndim} once")
        shape = tuple(self._array.shape[axis] for axis in order)
        return self._array._compute("transpose", shape, a=self, axes=order)

    @property
    def T(self) -> "Array":
        return self.transpose()

    @property
    def mT(self) -> "Array":
        """With its last two axes exchanged."""
        return self.transpose(*range(self.ndim - 2), -1, -2)

    def _reduce(self, kernel: str, axis: Axes, keepdims: bool, **others: Any) -> "Array":
        reduced = axes_of(axis, self.ndim)
        extents = [1 if each in reduced else n for each, n in enumerate(self._array.shape)]
        shape = tuple(n for each, n in enumerate(extents) if keepdims or each not in reduced)
        return self._array._compute(kernel, shape, a=self, axis=axis, keepdims=keepdims, **others)

    def sum(self, axis: Axes = None, *, keepdims: bool = False) -> "Array":
        return self._reduce("sum", axis, keepdims)

    def mean(self, axis: Axes = None, *, keepdims: bool = False) -> "Array":
        return self._reduce("mean", axis, keepdims)

    def min(self, axis: Axes = None, *, keepdims: bool = False) -> "Array":
        return self._reduce("min", axis, keepdims)

    def max(self, axis: Axes = None, *, keepdims: bool = False) -> "Array":
        return self._reduce("max", axis, keepdims)

    def argmin(self, axis: int | None = None, *, keepdims: bool = False) -> "Array":
        return self._reduce("argmin", axis, keepdims)

    def argmax(self, axis: int | None = None, *, keepdims: bool = False) -> "Array":
        return self._reduce("argmax", axis, keepdims)

    def any(self, axis: Axes = None, *, keepdims: bool = False) -> "Array":
        return self._reduce("any", axis, keepdims)

    def all(self, axis: Axes = None, *, keepdims: bool = False) -> "Array":
        return self._reduce("all", axis, keepdims)

    def var(self, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> "Array":
        return self._reduce("var", axis, keepdims, ddof=ddof)

    def std(self, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> "Array":
        variance = self.var(axis, ddof=ddof, keepdims=keepdims)
        return variance._apply("sqrt({})", variance)

    def cumsum(self, axis: int | None = None) -> "Array":
        shape = (self.size,) if axis is None else self._array.shape
        return self._array._compute("cumsum", shape, a=self, axis=axis)

    def take(self, indices: Any, axis: int | None = None, *, mode: str | None = None) -> "Array":
        shape = np.shape(indices)
        if axis is not None:
            (axis,) = axes_of(operator.index(axis), self.ndim)
            shape = (*self._array.shape[:axis], *shape, *self._array.shape[axis + 1 :])
        return self._array._compute("take", shape, a=self, indices=indices, axis=axis, mode=mode)

    def _pick(self, key: Any) -> "Array":
        array = self._array
        items = tuple(map(_as_index, key if isinstance(key, tuple) else (key,)))
        if any(map(_is_mask, items)):
            return self._mask(items)
        selection = select(array.shape, items)
        picked = array._view(selection.start, selection.run)
        for axis, positions in reversed(selection.picks):
            if isinstance(positions, range):
                bounds = {"start": positions.start, "stop": positions.stop, "step": positions.step}
                positions = array._compute("arange", (len(positions),), **bounds)
            picked = picked.take(positions, axis)
        return picked._view(0, selection.shape)

    def _mask(self, items: tuple[Any, ...]) -> "Array":
        """A mask over the first axes, or over one axis behind whole ones."""
        *before, mask = items
        shape, covered, axis = self._array.shape, np.shape(mask), len(before)
        if not (_is_mask(mask) and all(is_basic(item) and item == slice(None) for item in before)):
            raise IndexError("only ':' can come before a mask, and nothing after it")
        if shape[axis : axis + len(covered)] != covered:
            raise IndexError(f"a mask of shape {covered} does not fit the shape {shape}")
        count = math.prod(covered)
        rows = self._array._view(0, (*shape[:axis], count, *shape[axis + len(covered) :]))
        flags = mask if len(covered) == 1 else mask.reshape(count)
        return self._array._compute("compress", None, condition=flags, a=rows, axis=axis)

    def __setitem__(self, key: Any, values: Any) -> None:
        """Takes a mask of the array's shape with one value, or an index that picks one run."""
        array = self._array
        items = tuple(map(_as_index, key if isinstance(key, tuple) else (key,)))
        if len(items) == 1 and _is_mask(items[0]):
            if np.shape(items[0]) != array.shape or np.shape(values):
                raise IndexError("a mask must have the array's shape, and takes one value")
            array._assign("where({}, {}, {})", items[0], values, array)
            return
        if isinstance(key, slice) and key.step in (None, 1):
            target = array[key]
        else:
            selection = select(array.shape, items)
            if selection.picks:
                raise IndexError(
                    "those elements are not next to each other, so they cannot be assigned; "
                    "use a mask, metald.xp.where or the built-in scatter_add"
                )
            target = array._view(selection.start, selection.shape)
        target.write(values)


def _as_index(item: Any) -> Any:
    if is_basic(item) or isinstance(item, Operators):
        return item
    array = np.asarray(item)
    if array.dtype.kind not in "biu" and array.size:
        raise IndexError(f"an index is whole numbers or a mask, and not {array.dtype}")
    return array if array.size or array.dtype == bool else array.astype(np.int64)


def _is_mask(item: Any) -> bool:
    return not is_basic(item) and bool(item.dtype == bool)
