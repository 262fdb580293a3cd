"""Structured arrays as a kernel's structs. Fields go to members by name, never by place."""

import math
from typing import Any

import numpy as np

from ._errors import BadArgumentError
from ._values import AnyArray, Dtype, Shape, converted, dtype_named

Member = dict[str, Any]


class Struct:
    """`dtype` is the kernel's layout. `visible` differs only where an array or a matrix has padding
    between its three-vectors, which NumPy cannot skip: `dtype` has a last axis of 4 for those."""

    def __init__(self, size: int, members: list[Member]) -> None:
        self.dtype = _dtype_of(members, "", 0, size, with_padding=True)
        self.visible = _dtype_of(members, "", 0, size, with_padding=False)

    def pack(self, values: AnyArray, what: str) -> AnyArray:
        if has_layout(values.dtype, self.dtype):
            return values
        packed = np.zeros(values.shape, self.dtype)
        copy_fields(packed, values, what, self.visible)
        return packed

    def unpack(self, data: AnyArray, shape: Shape) -> AnyArray:
        """Takes the bytes."""
        values: AnyArray = np.ndarray(shape, self.dtype, data)
        if self.visible == self.dtype:
            return values
        unpacked = np.zeros(shape, self.visible)
        _copy_visible(unpacked, values)
        return unpacked


def _dtype_of(members: list[Member], stem: str, start: int, size: int, with_padding: bool) -> Dtype:
    """Of the members whose paths are `stem` and one more name."""
    own = {
        member["name"][len(stem) :]: member
        for member in members
        if member["name"].startswith(stem) and "." not in member["name"][len(stem) :]
    }
    if not own:
        raise BadArgumentError(
            f"NumPy has no type for the member '{stem[:-1]}'; give structs with pointers as "
            "dicts, and those with unions or bit fields as bytes"
        )
    return np.dtype(
        {
            "names": list(own),
            "formats": [_format_of(members, member, with_padding) for member in own.values()],
            "offsets": [member["offset"] - start for member in own.values()],
            "itemsize": size,
        }
    )


def _format_of(members: list[Member], member: Member, with_padding: bool) -> Dtype:
    shape = tuple(member["axes"])
    if "scalar" not in member:
        stem = member["name"] + "[0]" * len(shape) + "."
        size = member["size"] // max(math.prod(shape), 1)
        return np.dtype((_dtype_of(members, stem, member["offset"], size, with_padding), shape))
    dtype = dtype_named(member["scalar"])
    if with_padding and len(shape) > 1 and math.prod(shape) > 0:
        shape = (*shape[:-1], member["size"] // dtype.itemsize // math.prod(shape[:-1]))
    return np.dtype((dtype, shape))


def has_layout(dtype: Dtype, wanted: Dtype) -> bool:
    """Whether its bytes mean the same: every field has the same type in the same place."""
    if not (dtype.base.fields and wanted.base.fields):
        return dtype == wanted
    fields, others = dtype.base.fields, wanted.base.fields
    return (
        (dtype.shape, dtype.itemsize, set(fields)) == (wanted.shape, wanted.itemsize, set(others))
        and all(fields[name][1] == others[name][1] for name in fields)
        and all(has_layout(fields[name][0], others[name][0]) for name in fields)
    )


def _unpadded(field: AnyArray, shape: Shape) -> AnyArray:
    return field[..., : shape[-1]] if shape else field


def copy_fields(target: AnyArray, source: AnyArray, what: str, visible: Dtype) -> None:
    """Checks and converts each. A field may have the shape that it has in `visible`."""
    names = target.dtype.names or ()
    given = source.dtype.names or ()
    if set(given) != set(names):
        raise BadArgumentError(
            f"{what} has the fields ({', '.join(given)}), but the struct has ({', '.join(names)})"
        )
    for name in names:
        path = f"{what}['{name}']"
        shape = source.dtype[name].shape
        if shape not in (visible[name].shape, target.dtype[name].shape):
            raise BadArgumentError(f"{path} has the shape {shape}, not {visible[name].shape}")
        part = _unpadded(target[name], shape)
        if part.dtype.names:
            copy_fields(part, source[name], path, visible[name].base)
        else:
            part[...] = converted(source[name], part.dtype, path)


def _copy_visible(target: AnyArray, source: AnyArray) -> None:
    for name in target.dtype.names or ():
        part = _unpadded(source[name], target.dtype[name].shape)
        if part.dtype.names:
            _copy_visible(target[name], part)
        else:
            target[name] = part


def assign(target: AnyArray, source: AnyArray, what: str, warns: bool = True) -> None:
    """As `target[...] = source`, but fields go by name and no number changes unnoticed."""
    if target.dtype.names or source.dtype.names:
        copy_fields(target, source, what, target.dtype)
    else:
        target[...] = converted(source, target.dtype, what, warns)
