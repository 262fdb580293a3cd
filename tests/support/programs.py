"""Random requests on a few named arrays, each with what it means in NumPy."""

import random
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from support.gates import named

NAMES = ["first", "second", "third", "fourth"]
LONG = 100_000  # rounds

# Wrapping arithmetic is exact everywhere, and these steps do not commute.
SOURCE = """
kernel void advance(device uint *x, constant uint &key, uint i [[thread_position_in_grid]])
{ x[i] = x[i] * 3 + key; }
kernel void blend(device const uint *in, constant uint &key, device uint *x,
                  uint i [[thread_position_in_grid]])
{ x[i] = x[i] * 5 + in[i] + key; }
"""


def advanced(values, key, rounds):
    """The closed form of the kernel's recurrence."""
    factor = pow(3, rounds, 2**33)
    return values * np.uint32(factor % 2**32) + np.uint32((factor - 1) // 2 * key % 2**32)


def blended(values, other, key):
    return values * np.uint32(5) + other + np.uint32(key)


@dataclass
class Request:
    method: str
    fields: dict
    needs: list  # the names that must be there
    apply: Callable  # changes a dict of arrays, and returns the value to expect, if any
    value_of: Callable = lambda result: result["outputs"]["out"]
    makes: tuple = ()


class Program:
    def __init__(self, seed, device, long_share=0):
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.device = device
        self.long_share = long_share  # of the jobs in place
        self.length = [7, 256, 3001][seed % 3]

    def requests(self, count):
        kinds = [self.put, self.get, self.in_place, self.add_in_place, self.add_and_store]
        kinds += [self.total, self.write, self.read, self.command_list, self.copy]
        for _ in range(count):
            kind = self.random.choice(kinds) if self.random.random() < 0.97 else self.remove
            yield kind(self.random.choice(NAMES))
        yield from map(self.get_whole, NAMES)

    def values(self, count):
        return self.numbers.integers(0, 2**32, count, np.uint32)

    def part(self):
        if self.random.random() < 0.4:
            return slice(0, self.length)
        return slice(*sorted(self.random.sample(range(self.length + 1), 2)))

    def job(self, **fields):
        return fields | {"priority": self.random.choice(["low", "normal", "high"])}

    def put(self, name):
        values = self.values(self.length)
        fields = {"name": name, "value": values, "device": self.device}
        return Request(
            "put", fields, [], lambda model: model.update({name: values.copy()}), makes=(name,)
        )

    def copy(self, name):
        source = self.random.choice(NAMES)

        def apply(model):
            model[name] = model[source].copy()

        return Request(
            "put", {"name": name, "value": named(source)}, [source], apply, makes=(name,)
        )

    def remove(self, name):
        def apply(model):
            del model[name]

        return Request("rm", {"name": name}, [name], apply)

    def get(self, name, part=None):
        part = part or self.part()
        fields = {"name": name, "from": part.start - self.length, "to": part.stop}
        return Request(
            "get", fields, [name], lambda model: model[name][part], lambda result: result["value"]
        )

    def get_whole(self, name):
        return self.get(name, slice(0, self.length))

    def write(self, name):
        part = self.part()
        values = self.values(part.stop - part.start)

        def apply(model):
            model[name][part] = values

        fields = {"name": name, "offset": 4 * part.start, "data": values.tobytes()}
        return Request("array_write", fields, [name], apply)

    def read(self, name):
        part = self.part()

        def value_of(result):
            return np.frombuffer(result["data"], np.uint32)

        fields = {"name": name, "offset": 4 * part.start, "size": 4 * (part.stop - part.start)}
        return Request("array_read", fields, [name], lambda model: model[name][part], value_of)

    def in_place(self, name):
        part = self.part()
        key = self.random.getrandbits(32)
        rounds = LONG if self.random.random() < self.long_share else self.random.randint(1, 4)

        def apply(model):
            model[name][part] = advanced(model[name][part], key, rounds)

        arguments = [named(name, part.start, part.stop), key]
        fields = self.job(kernel="advance", source=SOURCE, args=arguments, repeat=rounds)
        return Request("run", fields, [name], apply)

    def add_in_place(self, name):
        part = self.part()
        names = [*self.random.choices(NAMES, k=2), name]

        def apply(model):
            model[name][part] = model[names[0]][part] + model[names[1]][part]

        arguments = [named(each, part.start, part.stop) for each in names]
        return Request("run", self.job(kernel="add", args=arguments), names, apply)

    def add_and_store(self, name):
        source = self.random.choice(NAMES)
        values = self.values(self.length)

        def apply(model):
            model[name] = model[source] + values

        fields = self.job(kernel="add", args=[named(source), values], store=name)
        return Request("run", fields, [source], apply, makes=(name,))

    def total(self, name):
        part = self.part()
        fields = self.job(kernel="sum", args=[named(name, part.start, part.stop)])
        return Request("run", fields, [name], lambda model: model[name][part].sum())

    def command_list(self, name):
        """Over two named arrays and two of its own, one of which may be stored."""
        names = dict(zip("ab", self.random.sample(NAMES, 2), strict=True))
        own = {"c": self.values(self.length), "out": self.values(self.length)}
        members = [*names, *own]
        pairs = [self.random.sample(members, 2) for _ in range(self.random.randint(0, 2))]
        pairs += self.random.sample([("a", "out"), ("c", "b")], 2)
        swap = self.random.sample(members, self.random.choice([0, 2, 3, 4]))
        rounds = self.random.randint(1, 6)
        stores = self.random.random() < 0.3

        def apply(model):
            arrays = own | {member: model[each] for member, each in names.items()}
            for round_number in range(rounds):
                for source, target in pairs:
                    arrays[target] = blended(arrays[target], arrays[source], round_number)
                moved = [arrays[member] for member in swap[1:] + swap[:1]]
                arrays.update(zip(swap, moved, strict=True))
            model.update({each: arrays[member] for member, each in names.items()})
            model.update({name: arrays["c"]} if stores else {})
            return arrays["out"]

        fields = self.job(
            source=SOURCE,
            arrays=own | {member: named(each) for member, each in names.items()},
            steps=[{"kernel": "blend", "args": [one, "$step", other]} for one, other in pairs],
            swap=[swap] if swap else None,
            repeat=rounds,
            outputs=["out"],
            store={"c": name} if stores else None,
        )
        return Request("batch", fields, list(names.values()), apply, makes=(name,) * stores)
