"""The studies as OpenTURNS and SALib do them.

Each method prepares its model, and returns a function of a size and a seed. That function is what
is timed. It gives the answer and the number of the model's calls.
"""

import math
import os
from collections.abc import Callable, Sequence
from typing import Any

# Before numpy or OpenTURNS loads its linear algebra.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

from study_problems import (
    BOREHOLE,
    BOREHOLE_LOGNORMAL,
    BOREHOLE_NORMAL,
    BOREHOLE_UNIFORMS,
    FLOOD,
    LEVEL,
    SHAFT,
    SHAFT_MARGIN,
)

Solve = Callable[[int, int], tuple[Sequence[float], int]]
BLOCK = 1024


def openturns() -> Any:
    import openturns as ot  # type: ignore[import-not-found]

    ot.TBB.Disable()
    return ot


def shifted_design(ot: Any, inputs: Any, size: int, seed: int) -> Any:
    ot.RandomGenerator.SetSeed(seed)
    design = ot.LowDiscrepancyExperiment(ot.SobolSequence(), inputs, size)
    design.setRandomize(True)
    return design


def quantile_on_sobol_points() -> Solve:
    ot = openturns()
    positive = [
        ot.TruncatedDistribution(whole, 0.0, ot.TruncatedDistribution.LOWER)
        for whole in (ot.Gumbel(558, 1013), ot.Normal(30, 7.5))
    ]
    inputs = ot.JointDistribution([*positive, ot.Uniform(49, 51), ot.Uniform(54, 56)])
    model = ot.SymbolicFunction(list(FLOOD.inputs), [FLOOD.expression])

    def solve(size: int, seed: int) -> tuple[Sequence[float], int]:
        heights = model(shifted_design(ot, inputs, size, seed).generate())
        return list(heights.computeQuantilePerComponent(LEVEL)), size

    return solve


def after_form(simulation: Callable[[Any, Any, Any], Any]) -> Solve:
    """FORM, and then the simulation that is made from the module, the event and FORM's result."""
    ot = openturns()
    load = ot.GumbelMuSigma(1500, 350).getDistribution()
    inputs = ot.JointDistribution(
        [ot.Uniform(86, 96), ot.Normal(39, 0.1), load, ot.Normal(400, 0.1), ot.Normal(25e4, 35e3)]
    )
    model = ot.SymbolicFunction(list(SHAFT.inputs), [SHAFT_MARGIN])
    margin = ot.CompositeRandomVector(model, ot.RandomVector(inputs))
    event = ot.ThresholdEvent(margin, ot.Less(), 0.0)

    def solve(size: int, seed: int) -> tuple[Sequence[float], int]:
        ot.RandomGenerator.SetSeed(seed)
        calls_before = model.getEvaluationCallsNumber()
        search = ot.AbdoRackwitz()
        search.setStartingPoint(inputs.getMean())
        form = ot.FORM(search, event)
        form.run()
        algorithm = simulation(ot, event, form.getResult())
        algorithm.setBlockSize(BLOCK)
        algorithm.setMaximumOuterSampling(size // BLOCK)
        algorithm.setMaximumCoefficientOfVariation(0)
        algorithm.run()
        calls = model.getEvaluationCallsNumber() - calls_before
        return [algorithm.getResult().getProbabilityEstimate()], calls

    return solve


def importance_sampling(ot: Any, event: Any, form: Any) -> Any:
    return ot.PostAnalyticalImportanceSampling(form)


def controlled_importance_sampling(ot: Any, event: Any, form: Any) -> Any:
    return ot.PostAnalyticalControlledImportanceSampling(form)


def line_sampling(ot: Any, event: Any, form: Any) -> Any:
    roots = ot.RiskyAndFast(ot.Brent(1e-5, 1e-5, 1e-8, 20))
    algorithm = ot.LineSampling(event, form.getStandardSpaceDesignPoint(), roots)
    algorithm.setAdaptiveImportantDirection(False)
    algorithm.setSearchOppositeDirection(False)
    return algorithm


def borehole_for(ot: Any) -> tuple[Any, Any]:
    """Its inputs and its model."""
    radii = [ot.Normal(*BOREHOLE_NORMAL), ot.LogNormal(*BOREHOLE_LOGNORMAL)]
    inputs = ot.JointDistribution(radii + [ot.Uniform(*e) for e in BOREHOLE_UNIFORMS.values()])
    return inputs, ot.SymbolicFunction(list(BOREHOLE.inputs), [BOREHOLE.expression])


def indices_on_sobol_points() -> Solve:
    ot = openturns()
    inputs, model = borehole_for(ot)

    def solve(size: int, seed: int) -> tuple[Sequence[float], int]:
        # Not shifted, since that would need about four times the calls. So the seed does nothing.
        design = ot.LowDiscrepancyExperiment(ot.SobolSequence(), inputs, size)
        points = ot.SobolIndicesExperiment(design).generate()
        study = points, model(points), size
        first = ot.MauntzKucherenkoSensitivityAlgorithm(*study).getFirstOrderIndices()
        total = ot.JansenSensitivityAlgorithm(*study).getTotalOrderIndices()
        return [*first, *total], points.getSize()

    return solve


def indices_by_chaos() -> Solve:
    ot = openturns()
    inputs, model = borehole_for(ot)
    families = [ot.HermiteFactory()] * 2 + [ot.LegendreFactory()] * len(BOREHOLE_UNIFORMS)
    basis = ot.OrthogonalProductPolynomialFactory(families)
    terms = ot.FixedStrategy(basis, math.comb(len(families) + 4, 4))  # to total degree 4

    def solve(size: int, seed: int) -> tuple[Sequence[float], int]:
        points = shifted_design(ot, inputs, size, seed).generate()
        selection = ot.LeastSquaresMetaModelSelectionFactory(ot.LARS(), ot.CorrectedLeaveOneOut())
        fit = ot.LeastSquaresStrategy(selection)
        chaos = ot.FunctionalChaosAlgorithm(points, model(points), inputs, terms, fit)
        chaos.run()
        indices = ot.FunctionalChaosSobolIndices(chaos.getResult())
        kinds = indices.getSobolIndex, indices.getSobolTotalIndex
        return [index(i) for index in kinds for i in range(len(families))], size

    return solve


def indices_by_salib() -> Solve:
    from SALib.analyze.sobol import analyze  # type: ignore[import-not-found]
    from SALib.sample.sobol import sample  # type: ignore[import-not-found]
    from study_references import borehole

    bounds = [BOREHOLE_NORMAL, BOREHOLE_LOGNORMAL, *BOREHOLE_UNIFORMS.values()]
    problem = {
        "num_vars": len(bounds),
        "names": list(BOREHOLE.inputs),
        "bounds": [list(pair) for pair in bounds],
        "dists": ["norm", "lognorm"] + ["unif"] * len(BOREHOLE_UNIFORMS),
    }

    def solve(size: int, seed: int) -> tuple[Sequence[float], int]:
        points = sample(problem, size, calc_second_order=False, seed=seed)
        found = analyze(problem, borehole(points.T), calc_second_order=False, num_resamples=2)
        return [*found["S1"], *found["ST"]], len(points)

    return solve
