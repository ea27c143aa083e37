"""Functions of four coordinates that use SciPy, or complex numbers."""
# mypy: ignore-errors

import cmath

import numpy as np
from scipy import integrate, interpolate, linalg, special, stats

OBSERVED = np.array([0.3, 1.2, -0.4, 2.2, 0.9, 1.1, 0.2, 3.0, -1.0, 0.5, 0.7])
PRIOR = stats.lognorm(0.5, scale=2)
COVARIANCE = [[2.0, 0.3], [0.3, 1.0]]
JOINT = stats.multivariate_normal([0.1, 0.2], COVARIANCE)
LINE = interpolate.interp1d([0, 0.3, 0.9], [1, 2, 0])
FILLED = interpolate.interp1d([0.2, 0.3, 0.7], [1, 2, 0], bounds_error=False, fill_value=(5, 6))
ENDLESS = interpolate.interp1d([0.2, 0.3, 0.7], [1, 2, 0], fill_value="extrapolate")
SPLINE = interpolate.CubicSpline([0.1, 0.3, 0.6, 0.8], [1, 2, 0, 1])
FAMILIES = (
    *(stats.norm(1, 2), stats.halfnorm(), stats.uniform(0, 2), stats.expon(scale=2), PRIOR),
    *(stats.weibull_min(1.5), stats.gumbel_r(), stats.logistic(), stats.laplace(), stats.cauchy()),
    *(stats.gamma(2.5), stats.invgamma(3), stats.chi2(df=3), stats.beta(2, 0.7), stats.t(4.5)),
)


def case_special(x):
    a, b, z = 8 * x[0], 5 * x[1], 90 * x[2] - 60
    return (
        *(
            special.erf(x),
            special.erfinv(2 * x - 1),
            special.erfinv(1e-9 * x[0]),
            special.ndtr(z / 9),
        ),
        *(
            special.log_ndtr(z),
            special.ndtri(x),
            special.expit(z),
            special.logit(x),
            special.gammaln(a),
        ),
        *(
            special.xlogy(int(a / 4), b),
            special.beta(a, b),
            special.betaln(1e12 * a, b),
            special.factorial(int(a)),
            special.gamma(a),
        ),
        *(special.comb(20, int(4 * a)), special.logsumexp(z * x), special.softmax(x)),
        *(special.gammainc(a, b), special.gammaincc(a, 9 * b), special.betainc(a, b, x[3])),
    )


def case_densities(x):
    z = 4 * x[0] - 0.5
    return [(np.exp(d.logpdf(z)), d.cdf(z), d.sf(z)) for d in FAMILIES]


def case_quantiles_by_bisection(x):
    return stats.gamma.ppf(x, 2.5), stats.beta.isf(x, 2, 0.7), stats.t.ppf([0, 1, 2, *x], 4.5)


def case_quantiles(x):
    return [(d.ppf(x[0]), d.isf(x[0])) for d in (FAMILIES[0], *FAMILIES[2:8])]


def case_likelihood(x):
    k = int(12 * x[2])
    return (
        stats.norm.logpdf(OBSERVED, loc=x[0], scale=x[1] - 0.1).sum() + PRIOR.logpdf(x[1]),
        *(stats.norm(x[0], x[1]).logcdf(-3), stats.norm.ppf(0.99) * x[0], PRIOR.mean() * x[0]),
        *(stats.poisson.pmf(k, 4 * x[3]), stats.poisson.cdf(k, 4), stats.binom.logpmf(k, 9, x[3])),
        *(stats.binom.sf(k, 9, x[3]), JOINT.pdf(x[:2])),
        stats.multivariate_normal.logpdf(x[:2], mean=x[2:], cov=COVARIANCE),
    )


def case_interpolants(x):
    return FILLED(x), ENDLESS(x), SPLINE(x), LINE(x[0])


def case_factors(x):
    a = COVARIANCE + np.diag(x[2:])
    return (
        linalg.cho_solve(linalg.cho_factor(a), x[:2]),
        linalg.solve_triangular(a, x[:2], lower=True),
        np.linalg.eigh(a)[0],
        np.linalg.lstsq(np.column_stack([x, x * x]), OBSERVED[:4], rcond=None)[0],
    )


def case_complex(x):
    z, c = 0j, complex(x[0] - 0.7, x[1] - 0.5)
    for _ in range(30):
        z = z * z + c
        if abs(z) > 2:
            break
    wave = np.exp(1j * 9 * x[2] * OBSERVED) / (1 + 2j)
    results = [z, 1 / (x[2] - 0.5 + 0.1j), cmath.sqrt(c), np.log(c), c**2.5, 2**c, cmath.sin(c)]
    results += [np.sum(wave), (2 - c).conjugate(), np.conj(c) - 1j]
    return [(each.real, np.imag(each)) for each in results], np.abs(wave.mean()) ** 2, np.angle(c)


def case_shapes_of_zero(x):
    count = int(3 * x[0])
    root = (np.floor(2 * x) + 0j) ** 0.5
    return special.gammainc(count, x[1]), special.gammaincc(count, x[1]), root.real, root.imag


def case_running_integral(x):
    return integrate.cumulative_trapezoid(x, x * x, initial=0), integrate.cumulative_trapezoid(x)


def case_poles_and_infinite_degrees(x):
    a, b, df = np.floor(8 * x[0]) - 5, np.floor(10 * x[1]) / 2 - 1, np.inf if x[2] < 0.6 else 1e12
    return special.beta(a, b), special.betaln(b, a), stats.t.pdf(a, df), stats.t.logcdf(a, df)
