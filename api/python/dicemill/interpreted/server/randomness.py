"""Seeds every random generator that a function can reach from the seed of the point at hand."""

import gc
import pickle
import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import PCG64, BitGenerator, Generator, RandomState, SeedSequence
from numpy.random.bit_generator import ISpawnableSeedSequence

from . import rebuild

# Odd, so that different seeds give different states. It is 2^128 over the golden ratio.
SPREAD = 0x9E3779B97F4A7C15F39CC0605CEDC835
STATES = 1 << 128


class PointSeeds(ISpawnableSeedSequence):
    """Lets `rng.spawn`, which SciPy calls too, follow from the point's seed."""

    def __init__(self) -> None:
        self.seed = 0
        self.children = 0

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        return SeedSequence(self.seed).generate_state(n_words, dtype)

    def spawn(self, n_children: int) -> Any:
        self.children += n_children
        first = self.children - n_children
        return SeedSequence(self.seed, n_children_spawned=first).spawn(n_children)


def seeder_of(generator: Any, stream: int) -> Callable[[int], None]:
    """Generators of different streams are independent, whatever the seed."""
    if isinstance(generator, random.Random):
        return lambda seed: generator.seed(stream << 64 | seed)
    if isinstance(generator, RandomState):
        kind = type(generator._bit_generator)
        if kind is np.random.MT19937:
            return lambda seed: generator.seed([seed >> 32, seed & 0xFFFFFFFF, stream])
        return lambda seed: generator.set_state(kind([seed, stream]).state)  # type: ignore[arg-type]
    if type(generator) is not PCG64:
        return lambda seed: setattr(generator, "state", type(generator)([seed, stream]).state)

    # Making a new generator takes ten times as long, and our seeds need no further mixing.
    inner = {"state": 0, "inc": 1 + 2 * int(SeedSequence(stream).generate_state(1, np.uint64)[0])}
    state: Any = {"bit_generator": "PCG64", "state": inner, "has_uint32": 0, "uinteger": 0}

    def seed_quickly(seed: int) -> None:
        inner["state"] = (stream << 64 | seed) * SPREAD % STATES
        generator.state = state

    return seed_quickly


def state_of(generator: Any) -> bytes:
    if isinstance(generator, random.Random):
        return pickle.dumps(generator.getstate())
    if isinstance(generator, RandomState):
        return pickle.dumps(generator.get_state(legacy=False))
    return pickle.dumps(generator.state)


def all_generators(captured: Iterable[Any]) -> list[Any]:
    """Those in this process, in an order that is the same in every copy."""
    kinds = BitGenerator, RandomState, random.Random
    others = [each for each in gc.get_objects() if issubclass(type(each), kinds)]
    others = [each for each in others if not isinstance(each, random.SystemRandom)]
    known = [rebuild.python_generator(), rebuild.numpy_generator(), *captured]
    found = {id(each): each for each in (*known, *sorted(others, key=state_of))}
    for each in list(found.values()):
        if isinstance(each, RandomState):
            found.pop(id(each._bit_generator), None)
    return list(found.values())


@dataclass
class Source:
    generator: Any
    seed: Callable[[int], None]
    state: bytes = b""


class Randomness:
    """Seeding all generators takes far longer than a cheap function, and most are never used.

    So after `watch`, those that have not been used yet are left alone. If one of them is used after
    all, the points are computed again. The result is as if all had been seeded for each point.
    """

    def __init__(self, captured: Iterable[Any], needs_rng: bool) -> None:
        # Two that start alike are meant to give the same numbers, so they share a stream.
        streams: dict[bytes, int] = {}
        self.unused = [
            Source(each, seeder_of(each, streams.setdefault(state_of(each), len(streams) + 1)))
            for each in all_generators(captured)
        ]
        self.point_seeds = PointSeeds()
        self.rng = Generator(PCG64(self.point_seeds))  # type: ignore[arg-type]
        self.seed_bits = seeder_of(self.rng.bit_generator, 0)
        self.used: list[Callable[[int], None]] = [self.seed_rng] if needs_rng else []

    def seed_rng(self, seed: int) -> None:
        self.seed_bits(seed)
        self.point_seeds.seed = seed
        self.point_seeds.children = 0

    def all_seeders(self) -> list[Callable[[int], None]]:
        return self.used + [source.seed for source in self.unused]

    def watch(self, seed: int) -> None:
        for source in self.unused:
            source.seed(seed)  # or a function that seeds it itself might leave it as it was
            source.state = state_of(source.generator)

    def finds_new_use(self) -> bool:
        """Since `watch`."""
        unused = []
        for source in self.unused:
            if state_of(source.generator) == source.state:
                unused.append(source)
            else:
                self.used.append(source.seed)
        has_changed = len(unused) < len(self.unused)
        self.unused = unused
        return has_changed
