"""Functions of four coordinates that use NumPy. Some raise at some points."""
# mypy: ignore-errors

import numpy as np

TIMES = np.linspace(0, 5, 300)
OBSERVED = np.exp(-0.4 * TIMES) + 0.01 * np.sin(7 * TIMES)
COVARIANCE = np.array([[2.0, 0.3, 0.1, 0], [0.3, 1, 0.2, 0], [0.1, 0.2, 1.5, 0.4], [0, 0, 0.4, 1]])
COUNTS = np.array([3, 0, 2, 7])
EDGES = np.array([-np.inf, 0.2, 0.5, np.inf])


def case_elementwise(x):
    return (
        *(
            np.exp(-np.sum((x - 0.5) ** 2) / 0.02),
            np.sqrt(x - 0.5),
            np.log(x).mean(),
            -x,
            abs(x - 0.5),
        ),
        *(
            np.where(x > 0.5, x, 0),
            np.clip(x, 0.2, 0.7),
            x.clip(min=0.3),
            np.sign(x - 0.5),
            x // 0.3,
        ),
        *(np.maximum(x, np.sqrt(x[0] - 0.5)), np.minimum(0.5, x), np.fmax(np.log(x - 0.5), -2)),
        *((x > 0.2) & ~(x > 0.7), np.logaddexp(x, 1), np.sinc(x), np.arctan2(x, x[::-1]), 2**x),
        *(np.heaviside(x - 0.5, 1), np.floor(5 * x).astype(int) % 3, np.power(x, COUNTS)),
    )


def case_reductions(x):
    m = np.outer(x, [1, -2, 3]) + np.arange(3)
    return (
        *(m.sum(), m.sum(axis=0), m.max(1), np.min(m), m.prod(axis=-1), m.std(), np.var(x, ddof=1)),
        *(
            m.mean(0, keepdims=True),
            np.argmax(m),
            m.argmin(axis=0),
            (x > 0.5).sum(),
            np.any(x > 0.9),
        ),
        *(np.all(m > 0, axis=1), np.cumsum(m, axis=1), np.cumprod(x), np.diff(x), np.ptp(x)),
        *(np.count_nonzero(x > 0.3), np.average(x, weights=COUNTS), np.maximum.accumulate(x)),
    )


def case_likelihood(x):
    residuals = OBSERVED - x[0] * np.exp(-x[1] * TIMES)
    first = np.argmax(residuals > 0.2)
    return -0.5 * np.sum((residuals / 0.1) ** 2), residuals @ residuals, first, np.median(residuals)


def case_linear_algebra(x):
    a = COVARIANCE + np.diag(x) + np.outer(x, x)
    root = np.linalg.cholesky(COVARIANCE)
    return (
        *(
            x @ np.linalg.inv(COVARIANCE) @ x,
            root @ x,
            np.linalg.norm(x),
            np.linalg.norm(a, axis=1),
        ),
        *(
            np.linalg.solve(a[::-1], x),
            np.linalg.det(a[::-1]),
            np.linalg.cholesky(a),
            np.linalg.inv(a),
        ),
        *(np.cross(x[:3], x[1:]), np.trace(a.T @ root), np.dot(COUNTS, x)),
    )


def case_views_share_memory(x):
    a = np.zeros((3, 4))
    row, column, same = a[1], a[:, 2], a
    row += x
    column[:] = 7
    same[0, ::-1] = x
    a[2, 1:] = a[0, :-1]
    x[1:] = x[:-1]
    x[1:] += x[:-1]
    a.reshape(-1)[int(12 * x[0])] *= 2
    whole = np.array([1, 2, 3])
    whole[0] = 9 * x[2]
    copy = whole.copy()
    copy[1] = 0
    return a, x, whole, a[..., None][1, 2], a.T.ravel()


def case_masks_and_lists_of_indices(x):
    y = x.copy()
    y[y > 0.7] = 0
    y[y < 0.2] += 1
    kept = x[x > 0.4]
    chosen = OBSERVED[(x * 300).astype(int)]
    return y, len(kept), kept.sum(), chosen, x[[0, -1]], np.where(x > 0.5)[0].sum(), kept.max()


def case_steps_of_a_system(x):
    def slope(y):
        return np.array([y[1], -x[0] * y[0] - x[1] * y[1]])

    y, before = np.array([1, 0]), None
    path = np.empty((100, 2))
    for i in range(100):
        k1 = slope(y)
        before, y = y, y + 0.05 * slope(y + 0.025 * k1)
        path[i] = y
    return y, before, path[:, 0].min(), path[-3:]


def case_arrays_swap(x):
    old, new = np.linspace(0, 1, 20) * x[0], np.zeros(20)
    for _ in range(40):
        new[1:-1] = old[1:-1] + 0.2 * (old[2:] - 2 * old[1:-1] + old[:-2])
        old, new = new, old
    best = old if x[1] > 0.5 else new
    return best


def case_lengths_that_vary(x):
    n = int(x[0] * 20)
    a = np.arange(n) * x[1]
    b = np.concatenate([a, x[: n % 5], np.ones(2)])
    c = np.array([np.sin(i * x[2]) for i in range(150)])
    return a.sum(), len(b), b[-3:].sum(), np.sort(c)[[0, 70, -1]], np.trapezoid(c), a[3]


def case_lookups(x):
    return (
        *(np.interp(7 * x - 1, TIMES, OBSERVED), np.interp(x[0], [0.2, 0.6], [x[1], 1], left=-1)),
        *(np.searchsorted(EDGES, x), np.searchsorted(TIMES, 5 * x[0], side="right"), np.argsort(x)),
        *(
            np.percentile(x, [10, 50]),
            np.polyval([1, -2, 3], x[0]),
            np.roll(x, 1),
            np.digitize(x, EDGES),
        ),
        *(
            np.linspace(x[0], 1, 5),
            np.append(x, 1),
            np.stack([x, x], axis=1),
            np.isclose(x, 0.5, atol=0.2),
        ),
    )


def case_trajectory_in_a_list(x):
    states = [x[:2]]
    for _ in range(40):
        states.append(states[-1] * x[2:] + 1)
    with np.errstate(divide="ignore"):
        return np.array(states).mean(axis=0), np.vectorize(lambda v: v if v > 0.5 else 0.0)(x)


def case_short_integers(x):
    spins = np.ones((4, 4), dtype=np.int8)
    for k in range(50):
        i, j = int(k * x[0]) % 4, int(k * x[1]) % 4
        if spins[i, j] * (spins[i - 1, j] + spins[i, j - 1]) > 0:
            spins[i, j] *= -1
    return spins.sum(), spins[0]


def case_data(x):
    grid, counts = np.meshgrid(x, COUNTS), (3 * x).astype(int)
    return (
        *(np.tile(x, (2, 2)), np.repeat(x, 2), np.delete(x, -1), np.triu(np.outer(x, x), 1), *grid),
        *(np.convolve(x, [1, 2]), np.convolve(x, COUNTS, "same"), np.convolve([1, 3], x, "valid")),
        *(np.gradient(x, 0.5), np.gradient(x, TIMES[[0, 1, 5, 7]]), np.nanmean(np.log(x - 0.1))),
        *(
            *np.histogram(x, 3),
            np.histogram(x, EDGES)[0],
            np.partition(x, 1)[1],
            np.polyfit(x, COUNTS, 2),
        ),
        *(np.unique(counts, return_counts=True)[1][0], np.bincount(counts, x, 3)[[0, 1, 2]]),
        *(x[x > 0.8].max(initial=0), grid[0][:, [2, 0]], grid[1][x > 0.5, :].sum()),
        np.maximum(0.0 * np.log(x[0] - 0.5), x[1]),
    )


def case_copies_do_not_share_memory(x):
    for copy in (np.clip(x, None, None), np.ascontiguousarray(x[::2]), +x, x.astype(float)):
        copy[0] = 9
    return x


def case_flat_copies_and_views(x):
    m = np.outer(x, x + 1)
    copy, view, same = np.ravel(m[:, 0]), m[::-2, 1].reshape(-1, 1), x.conj()
    m[0, 0], m[3, 1], copy[1], same[2] = 5, 6, 7, 8
    return m, copy, view, x


def case_empty_arrays(x):
    kept = np.array([])
    for each in x:
        if each > 0.6:
            kept = np.append(kept, each)
    return np.add.reduce(kept), np.multiply.reduce(kept), np.histogram(kept, 3)[0], len(kept)


def case_integer_edges(x):
    counts = (5 * x).astype(int) - 2
    return np.where(counts != 0, 7 // counts, 0), COUNTS % counts, np.mean(counts + 2**62)


def case_gaps_in_data(x):
    gappy = np.where(np.arange(40) % 3 == 1, np.nan, x[0])
    curve = np.interp(np.round(8 * x) / 2, [0, 1, 2, 3], [-np.inf, -np.inf, x[1], np.inf])
    return np.argsort(gappy, kind="stable"), curve


def case_vectorize_passes_pythons_floats(x):
    return np.vectorize(lambda v: 1 / (v // 0.2))(x)


def case_along_an_axis_and_by_members(x):
    m, bins, gappy = np.outer(x, x + 1), (3 * x).astype(int), np.sqrt(x - x.mean())
    np.add.at(bins, bins, 1)
    return (
        *(np.median(m, axis=0), np.percentile(m, 90, axis=1), np.flip(m, 1), bins),
        *(np.isin(bins, [1, 2]), np.array_equal(x > 0.5, x > 0.6), np.nanmax(gappy)),
        *(np.nanmin(gappy), np.fromiter((5 * v for v in x), int), x[0] / np.finfo(float).eps),
    )


def case_percentiles_beside_infinities(x):
    return np.percentile(np.where(x < 0.2, -np.inf, np.where(x > 0.7, np.inf, x)), [0, 25, 40, 100])


def case_empty_arrays_keep_their_dtype(x):
    none = x[:0].astype(int)
    joined, total = np.append(none + 1, 1), np.array([none.sum()])
    joined[0] = total[0] = 9 * x[0]
    return joined, total
