"""Functions of four coordinates that use the language. Some raise at some points."""
# mypy: ignore-errors
# ruff: noqa: B023, B905, E731, SIM108, SIM110

import bisect
import enum
import functools
import heapq
import itertools
import math
import operator
import statistics
from collections import deque, namedtuple
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

RATE, STEPS, MODE = 0.3, 50, "call"
WEIGHTS = [0.5, 1.5, 2, 3.25]
DATA = [(0.1 * i, math.sin(i)) for i in range(60)]
SETTINGS = {"k": 2.5, "n": 3, "inner": {"a": [1.0, 2.0]}}
TRANSITIONS = {"S": "I", "I": "R", "R": "S"}
Point = namedtuple("Point", "x y count")


class Phase(enum.Enum):
    SOLID, LIQUID = 1, 2


class Layer(NamedTuple):
    depth: float
    loss: float = 0.5

    def through(self, mu):
        return math.exp(-self.depth * self.loss / mu)


@dataclass(frozen=True)
class Market:
    rate: float = 0.05
    years: float = 2.0

    @property
    def discount(self):
        return math.exp(-self.rate * self.years)

    def __call__(self, price):
        return price * self.discount


@dataclass
class Particle:
    z: float
    alive: bool = True
    hits: list = field(default_factory=list)

    def move(self, step):
        self.z += step
        self.alive = self.z < 2
        self.hits.append(self.z)


MARKET, LAYERS = Market(), [Layer(1.0), Layer(2.0, 0.1), Layer(0.3, 2.0)]


def case_integer_operators(x):
    a, b = int(x[0] * 40) - 20, int(x[1] * 14) - 7
    return (
        a // b,
        a % b,
        a / b,
        -a % 4,
        a // 4,
        a // -3,
        a**2,
        divmod(a, 7),
        a & b,
        a | b,
        a ^ b,
        ~a,
    )


def case_shifts_and_powers(x):
    a, k = int(x[0] * 40) - 20, int(x[1] * 12) - 2
    return a << abs(k), a >> abs(k), 2**k, (-1) ** k, a**k, math.factorial(k), math.comb(20, k)


def case_float_operators(x):
    a, b = float(x[0] * 9 - 4), float(x[1] * 4 - 2)
    return a // b, a % b, a % 1, a % -0.3, abs(a) ** b, a**3, a**-2, round(a), round(a, 2), int(a)


def case_rounding_ties(x):
    a = int(x[0] * 4000) / 1000 - 2
    return round(a, 2), round(int(x[1] * 9) / 2), np.round(a, 2), math.floor(a), math.ceil(a)


def case_numpy_bools_add_as_or(x):
    a, b = x[0] > 0.5, x[1] > 0.5
    return a + b, a * b, ~a, bool(a) + bool(b), sum([a, b]), a + 1, not a


def case_division_by_zero(x):
    return 1 / float(int(x[0] * 3))


def case_numpy_divides_by_zero(x):
    return np.exp(-1 / (x[0] * int(x[1] * 2)))


def case_domain_errors(x):
    a = math.sqrt(x[0] - 0.1)
    b = math.log(x[1] - 0.1)
    c = math.acos(x[2] * 1.1)
    return a, b, c, math.exp(800 * x[3]), math.log(x[1], 2)


def case_power_overflows(x):
    return float(x[0] * 10) ** 400


def case_math(x):
    a, b = x[0], x[1]
    return (
        *(math.hypot(a, b, 1), math.atan2(a, -b), math.erf(a), math.gamma(5 * a), math.lgamma(a)),
        *(math.fmod(7 * a, b), math.copysign(a, -b), math.radians(a), math.pow(a, 2.5)),
        *(math.isclose(a, b, rel_tol=0.5), math.dist(x[:2], x[2:]), math.fsum(x), math.prod(x)),
        *(*math.modf(9 * a), math.gcd(int(60 * a), 24), math.tanh(a), math.isfinite(a)),
    )


def case_logic(x):
    a, b = int(x[0] * 3), float(x[1] > 0.5)
    return a and b, a or b, 0.2 < x[2] < x[3] <= 0.9, not a, a if b else -1.5, max(a, b), min(x)


def case_unbound(x):
    if x[0] > 0.3:
        y = x[1]
    for i in range(int(x[2] * 4)):
        z = i
    first = y
    return first + z


def case_raises(x):
    assert x[0] > 0.1, "too small"
    if x[1] > 0.9:
        raise ValueError(f"bad value {x[1]:.2f}")
    return x[0]


def case_indices(x):
    i = int(x[0] * 12) - 6
    a = WEIGHTS[i]
    return a, x[i], (x[0], 2, x[1], x[2], 7.0)[i], [x[1], x[2]][i % 2]


def case_loops(x):
    total, count = 0, 0
    for i in range(STEPS):
        if i % 3 == 1:
            continue
        total += x[0] * i
        if total > 300 * x[1] + 200:
            break
        count += 1
    else:
        count = -count
    return total, count, i


def case_while(x):
    n, steps = int(x[0] * 100) + 1, 0
    while n != 1:
        steps += 1
        if n % 2:
            n = 3 * n + 1
            continue
        n //= 2
        if steps > 60:
            break
    else:
        return steps
    return -1


def case_nested_loops(x):
    count, a, b = 0, x[0], x[1]
    for i in range(30):
        for j in range(i, 0, -2):
            if math.sin(i * a + j) > 0.98:
                break
            count += 1
            a, b = b, a
        else:
            continue
        if count > 100 * x[2]:
            return a, count
    return b, count


def case_iterators(x):
    total = 0.0
    for i, (t, y) in enumerate(DATA, 1):
        total += (y - x[0] * t) ** 2 / i
    for w, v in zip(WEIGHTS, reversed(x)):
        total += w * v
    pairs = sum(a * b for a, b in itertools.combinations(x, 2))
    grid = sum(x[i] * j for i, j in itertools.product(range(4), range(30)))
    return total, pairs, grid, list(itertools.accumulate(x)), functools.reduce(operator.mul, x)


def case_comprehensions(x):
    squares = [v * v for v in x]
    big = [v for v in x if v > 0.5]
    return (
        sum(math.cos(k * x[0]) / k**2 for k in range(1, 200)),
        sum(x[i] * x[j] for i in range(4) for j in range(4) if i != j),
        sum(x[0] ** i * j for i in range(25) for j in range(i) if (i + j) % 3),
        *(max(squares), len(big), max(big, default=-1), any(v > 0.9 for v in x), all(big)),
        *(min(range(4), key=lambda i: x[i]), sum(map(abs, x)), len(list(filter(None, big)))),
        *{f"k{i}": v for i, v in enumerate(x)}.values(),
    )


def case_generator_function(x):
    def terms(ratio):
        term = 1.0
        while term > 1e-3:
            yield term
            term *= ratio

    first = next(k for k in itertools.count(1) if k * x[1] > 1)
    return sum(terms(0.9 * x[0])), first, sum(i * t for i, t in enumerate(terms(0.5 * x[2])))


def scaled(v, factor=2.0, *more, shift=0.0, **named):
    return v * factor + shift + sum(more) + sum(named.values())


def simpson(f, a, b, n=40):
    h = (b - a) / n
    return (
        h / 3 * sum((1 if i in (0, n) else 4 if i % 2 else 2) * f(a + i * h) for i in range(n + 1))
    )


def power_of(v, n):
    return 1 if n == 0 else v * power_of(v, n - 1)


def case_helpers(x):
    calls = 0

    def inner(t: float, k: "int | None" = 2) -> list[float]:
        nonlocal calls
        calls += 1
        return t**k * x[1]

    chosen = math.sin if x[3] > 0.5 else functools.partial(scaled, shift=x[2])
    area = simpson(inner, 0, x[0])
    return area, calls, scaled(x[0], 3, 1, 2, shift=x[1], z=4), chosen(x[0]), power_of(*x[:1], n=5)


def case_captured(x):
    import math as m

    payoff = x[0] - 0.5 if MODE == "call" else 0.5 - x[0]
    through = math.prod(layer.through(x[1]) for layer in LAYERS)
    k = SETTINGS["k"] * SETTINGS.get("missing", 1) * SETTINGS["inner"]["a"][-1]
    return MARKET(payoff) * RATE * m.pi, through, k, LAYERS[int(3 * x[2])].through(x[3])


def case_objects(x):
    particle, p = Particle(x[0]), Point(x[1], x[2], count=3)
    while particle.alive:
        particle.move(0.1 + p.x)
    return (
        particle.z,
        len(particle.hits),
        p.count * p[1],
        Market(rate=x[3]).discount,
        Layer(x[0]).through(1),
    )


def case_none_and_strings(x):
    first, state, phase, infected = None, "S", Phase.SOLID, 0
    for t in range(100):
        if math.sin(t * x[0] * 9) > 0.7 + x[1] / 2:
            state = TRANSITIONS[state]
            phase = Phase.LIQUID if phase is Phase.SOLID else Phase.SOLID
            if first is None:
                first = t
        infected += state == "I"
    return -1 if first is None else first, infected, state in ("I", "R"), phase.value, first + 1


def case_lists(x):
    found, counts = [], [0] * 5
    for i in range(200):
        v = (x[0] * i * 1.37) % 1
        counts[int(v * 5)] += 1
        if v < x[1] / 4:
            found.append(v)
    alias = found
    alias.append(1)
    found.sort(reverse=True)
    head = found[:3] + [0.0]
    return counts, len(found), found[0], found.pop(), sum(head), statistics.median(counts), found[1]


def case_small_lists(x):
    values = list(x)
    values[0], values[-1] = values[-1], values[0]
    values.insert(1, 0.5)
    a, *rest = sorted(values)
    grid = [[0.0] * 3 for _ in range(3)]
    grid[int(3 * x[0])][int(3 * x[1])] = x[2]
    order = sorted(range(4), key=lambda i: -x[i])
    return (
        a,
        rest,
        grid,
        order,
        values.index(0.5),
        bisect.bisect(WEIGHTS, 4 * x[3]),
        (1, x[0]) < (1, x[1]),
    )


def case_event_queue(x):
    events, waiting, seen, total = [(x[0], 0)], deque(maxlen=3), {(0, 0)}, 0.0
    while events:
        t, kind = heapq.heappop(events)
        total = 0.9 * total + t * (kind + 1)
        waiting.append(t)
        seen.add((int(t), kind))
        if t < 3:
            heapq.heappush(events, (t + 0.5 + x[1], 1))
            heapq.heappush(events, (t + 0.7 + x[2], 2))
    return total, sum(waiting), len(seen), (3, 1) in seen


def case_dict_state(x):
    state = {"s": 0.99, "i": 0.01}
    for _ in range(80):
        new = x[0] * state["s"] * state["i"]
        state["s"] -= new
        state = {**state, "i": state["i"] + new - 0.1 * state["i"]}
    if x[1] > 0.5:
        return state
    return dict(s=-state["s"], i=0)


def case_match(x):
    match int(x[0] * 4):
        case 0:
            return x[1]
        case 1 | 2:
            return -x[1]
    return (y := x[2] * 2) + y


def case_views_of_a_dict_are_live(x):
    fixed, varying, total = {"a": 1.0, "b": 2.0}, {}, 0
    keys, values = fixed.keys(), fixed.values()
    for i in range(3):
        varying[int(i * x[0] * 3)] = i
    for (_, a), (_, b) in zip(fixed.items(), varying.items()):
        fixed["b"] = varying[int(2 * x[0] * 3)] = x[1]
        total += a + b
    fixed["c"] = x[2]
    return total, sum(values), len(keys)


class Stage(enum.IntEnum):
    WELL, SICK = 0, 1

    @property
    def is_infectious(self):
        return self == Stage.SICK


@dataclass(order=True)
class Arrival:
    time: float
    size: float = field(compare=False)


class Length:
    def __init__(self, value):
        self.value = value

    def __add__(self, other):
        return self.value + other.value


class Margin(Length):
    def __radd__(self, other):
        return other.value + 2 * self.value


def case_classes_with_methods_of_their_own(x):
    first, second = Arrival(round(x[0]), x[1]), Arrival(round(x[2]), x[3])
    is_sick = 1 if Stage.WELL.is_infectious else 0
    return first < second, first != second, Length(x[0]) + Margin(x[1]), is_sick, Stage.SICK.value


def case_results_that_are_the_given_list(x):
    row = [1.0, 2.0]
    best, total = max([(1, row), (0, row)]), sum([], row)
    row[0] = x[0]
    return best[1], total


def case_iterators_take_no_more_than_they_need(x):
    for total in itertools.accumulate(x[0] + 0.1 * i for i in itertools.count()):
        if total > 3:
            break
    rest = iter(list(x))
    next(rest)
    pairs = list(zip(rest, [1]))
    first = next(itertools.chain([x[0]], (1 / int(v) for v in x)))
    lead = sum(b - a for a, b in itertools.islice(itertools.pairwise(itertools.count()), 20))
    return total, pairs, next(rest, -1), first, lead


def case_getters_and_both_ends_of_a_deque(x):
    queue = deque(x, 5)
    queue.extend([1.0, 2.0])
    queue.appendleft(3.0)
    best = max([(x[0], x[1]), (x[2], x[3])], key=operator.itemgetter(1))
    return list(queue), best, operator.attrgetter("value")(Length(x[0]))
