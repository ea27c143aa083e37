"""Simulations and analyses of four coordinates, as their fields would write them."""
# mypy: ignore-errors

import dataclasses
import heapq
from collections import Counter, defaultdict, deque

import numpy as np

TIMES = np.linspace(0, 1, 20)


@dataclasses.dataclass
class Customer:
    arrival: float
    service: float


@dataclasses.dataclass
class Component:
    rate: float
    up: bool = True
    t: float = 0.0


@dataclasses.dataclass(frozen=True)
class Settings:
    a: float = 1.0
    b: float = 2.0


SETTINGS = Settings()


def case_queue_of_objects(x, rng):
    t = 0.0
    queue = []
    waits = []
    while t < 50:
        t += rng.exponential(1.0)
        queue.append(Customer(t, rng.exponential(0.8)))
    free = 0.0
    for c in queue:
        start = max(free, c.arrival)
        waits.append(start - c.arrival)
        free = start + c.service
    return np.mean(waits)


def case_sorted_dicts(x, rng):
    jobs = [{"t": 10 * rng.random(), "w": rng.exponential()} for _ in range(200)]
    jobs.sort(key=lambda j: j["t"])
    end = 0
    for j in jobs:
        end = max(end, j["t"]) + j["w"]
    return end


def case_named_events(x, rng):
    ev = [(rng.exponential(), "arrival")]
    q = deque()
    busy = 0
    waits = []
    while ev:
        t, kind = heapq.heappop(ev)
        if t > 100:
            break
        if kind == "arrival":
            heapq.heappush(ev, (t + rng.exponential(), "arrival"))
            if busy < 2:
                busy += 1
                waits.append(0.0)
                heapq.heappush(ev, (t + rng.exponential(1.5), "departure"))
            else:
                q.append(t)
        elif q:
            waits.append(t - q.popleft())
            heapq.heappush(ev, (t + rng.exponential(1.5), "departure"))
        else:
            busy -= 1
    return {"w": sum(waits) / len(waits), "p95": np.percentile(waits, 95)}


def case_named_states(x, rng):
    state = ["S"] * 100
    state[0] = "I"
    for _ in range(20):
        ni = state.count("I")
        for i in range(len(state)):
            if state[i] == "S" and rng.random() < 0.003 * ni:
                state[i] = "I"
            elif state[i] == "I" and rng.random() < 0.1:
                state[i] = "R"
    return state.count("R")


def case_counter(x, rng):
    c = Counter(rng.integers(365, size=23))
    return max(c.values()) > 1


def case_birthdays(x, rng):
    d = rng.integers(365, size=23)
    return len(np.unique(d)) < 23, len(set(d)) < 23, np.bincount(d).max()


def case_counts_in_a_dict(x, rng):
    counts = {}
    for _ in range(50):
        k = int(rng.integers(6))
        counts[k] = counts.get(k, 0) + 1
    return max(counts.values())


def case_visited_sites(x, rng):
    visits = defaultdict(int)
    p = (0, 0)
    for _ in range(100):
        dx, dy = [(1, 0), (0, 1), (-1, 0), (0, -1)][rng.integers(4)]
        p = (p[0] + dx, p[1] + dy)
        visits[p] += 1
    return len(visits)


def case_key_that_varies(x, rng):
    loss = {"a": 0.0, "b": 0.0}
    for _ in range(50):
        k = "a" if rng.random() < 0.3 else "b"
        loss[k] += rng.exponential()
    return loss


def case_eigenvalue(x, rng):
    a = rng.normal(size=(4, 4))
    h = (a + a.T) / 2
    return np.linalg.eigvalsh(h)[-1]


def case_markov_chain(x):
    P = np.array([[1 - x[0], x[0]], [x[1], 1 - x[1]]])
    return np.linalg.matrix_power(P, 10)[0, 0]


def case_pair_distances(x, rng):
    pos = 5 * rng.random((6, 3))
    d = np.linalg.norm(pos[:, None, :] - pos[None, :, :], axis=-1)
    r = d[np.triu_indices(6, k=1)]
    return np.sum(np.exp(-r))


def case_line_fit(x, rng):
    y = 2 * TIMES + rng.normal(0, 0.1, TIMES.size)
    return np.polyfit(TIMES, y, 1)[0]


def case_correlation(x, rng):
    y = 2 * TIMES + rng.normal(0, 0.1, TIMES.size)
    return np.corrcoef(TIMES, y)[0, 1], np.cov(TIMES, y)[0, 1]


def case_replaced_field(x):
    p = dataclasses.replace(SETTINGS, a=x[0])
    return p.a * p.b


def case_percolation(x, rng):
    g = rng.random((6, 6)) < 0.6
    seen = set()
    st = [(0, j) for j in range(6) if g[0, j]]
    while st:
        i, j = st.pop()
        if (i, j) in seen:
            continue
        seen.add((i, j))
        if i == 5:
            return 1
        for a, b in ((i + 1, j), (i - 1, j), (i, j + 1), (i, j - 1)):
            if 0 <= a < 6 and 0 <= b < 6 and g[a, b]:
                st.append((a, b))
    return 0


def case_repairs(x, rng):
    cs = [Component(r) for r in (0.1, 0.2, 0.3)]
    for c in cs:
        c.t = rng.exponential(1 / c.rate)
    down = 0
    for _ in range(50):
        c = min(cs, key=lambda c: c.t)
        c.up = not c.up
        c.t += rng.exponential(1 / c.rate if c.up else 1)
        down += not any(k.up for k in cs)
    return down


def case_particle_bank(x, rng):
    bank = [[0.0, 1.0]]
    n = 0
    while bank and n < 200:
        z, w = bank.pop()
        n += 1
        z += rng.normal()
        if abs(z) < 2:
            for _ in range(rng.integers(3)):
                bank.append([z, w / 2])
    return n


def case_kalman_filter(x):
    m = np.zeros(2)
    Pm = np.eye(2)
    A = np.array([[1, 0.1], [0, 1]])
    H = np.array([[1.0, 0]])
    ll = 0
    for y in TIMES:
        m = A @ m
        Pm = A @ Pm @ A.T + x[0] * np.eye(2)
        S = H @ Pm @ H.T + 0.1 + x[1]
        K = Pm @ H.T @ np.linalg.inv(S)
        r = y - H @ m
        m = m + K @ r
        Pm = (np.eye(2) - K @ H) @ Pm
        ll += -0.5 * (np.log(S[0, 0]) + r[0] ** 2 / S[0, 0])
    return ll


def case_walkers_with_a_mask(x, rng):
    alive = np.ones(20, dtype=bool)
    pos = np.zeros((20, 2))
    for _ in range(10):
        pos[alive] += rng.normal(size=(alive.sum(), 2))
        alive &= np.hypot(pos[:, 0], pos[:, 1]) < 3
    return alive.mean(), pos[alive, 0].sum(), pos[:, [0, 1]].sum()


def case_extreme_is_the_same_list(x):
    rows = [[1, 2], [3, 0]]
    max(rows)[0] = x[0]
    del rows[0][0]
    return rows


def case_entries_that_may_be_none(x, rng):
    events, serving, total, seen = [(x[0], "arrival", None)], [None] * 3, 0, {0}
    while events[0][0] < 9:
        t, kind, server = heapq.heappop(events)
        if kind == "leave":
            total += t - serving[server]
            serving[server] = None
            continue
        heapq.heappush(events, (t + rng.exponential(0.5), "arrival", None))
        if None in serving:
            server = serving.index(None)
            serving[server] = t
            seen |= {server}
            heapq.heappush(events, (t + 1 + x[1], "leave", server))
    return total, len(seen), {"a": x[0]}.setdefault("b", 2)
