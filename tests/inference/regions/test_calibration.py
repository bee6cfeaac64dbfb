"""Regions from toys and sums, against the construction carried out point by point."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats
from support.function_models import corner, measured, two_counts

import heplimits as hl


def corner_p_value(a, b):
    """The p-value for `corner`, from a grid of equally likely outcomes."""
    z = stats.norm.ppf((np.arange(150) + 0.5) / 150)

    def t(x, mean):
        return (x - mean) ** 2 - np.minimum(x, 0) ** 2

    return (t(a + z, a)[:, None] + t(b + z, b) >= t(-1, a) + t(0.5, b)).mean()


def counts_p_value(a, b):
    """The p-value for `two_counts`, as a sum."""
    n = np.arange(40)
    parts = []
    for mean, background in (a + 1, 1), (b + 0.5, 0.5):
        best = np.maximum(n, background)
        log_p = special.xlogy(n, mean) - mean - special.gammaln(n + 1)
        parts.append((2 * (mean - best + special.xlogy(n, best / mean)), np.exp(log_p)))
    t = np.add.outer(parts[0][0], parts[1][0])
    return np.outer(parts[0][1], parts[1][1])[t >= t[0, 3] - 1e-9].sum()


def misplaced(found, p_value, size):
    """For each level, the area that is on the wrong side of the contour, over the true area."""
    points = stats.qmc.Halton(2, scramble=False).random(1200) * size
    p_values = np.array([p_value(*point) for point in points])
    return np.array(
        [
            (found.contains(*points.T, cl=cl) != (p_values > 1 - cl)).sum()
            / (p_values > 1 - cl).sum()
            for cl in found.cl
        ]
    )


@pytest.mark.parametrize(
    ("model", "p_value", "size", "calculator"),
    [
        (corner(), corner_p_value, (2, 3.2), "toys"),
        (two_counts(), counts_p_value, (4, 10), "toys"),
        (two_counts(), counts_p_value, (4, 10), "exact"),
    ],
)
def test_contours_are_those_of_the_construction_within_their_error(
    model, p_value, size, calculator
):
    found = hl.region(model, "a", "b", calculator=calculator)
    assert (found.method, found.calculator) == ("feldman-cousins", calculator)
    # A radius that is off by e misplaces an area of 2 e.
    assert (misplaced(found, p_value, size) < 3 * np.array(found.contour_error)).all()
    assert max(found.contour_error) < 0.07
    wilks = hl.region(model, "a", "b", calculator="asymptotic")
    assert (misplaced(wilks, p_value, size) > 0.1).all()


def test_exact_p_values_count_ties():
    tested = hl.region(two_counts(), "a", "b", calculator="exact", points=8).tested
    assert tested.p_value == pytest.approx(list(map(counts_p_value, tested.x, tested.y)), abs=1e-8)


def test_toys_find_that_a_ring_has_one_degree_of_freedom():
    found = hl.region(
        measured(lambda a, b: a * a + b * b, 9, starts=1), "a", "b", calculator="toys"
    )
    expected = 2 * math.pi * np.sqrt(stats.chi2.ppf(found.cl, 1))
    assert [found.area(cl) for cl in found.cl] == pytest.approx(expected, rel=0.03)


def test_most_toys_are_spent_near_the_contour():
    p_values = hl.region(corner(), "a", "b", cl=0.9, calculator="toys").tested.p_value
    assert np.mean((p_values > 0.03) & (p_values < 0.3)) > 0.5


def test_hybrid_toys_agree_on_a_linear_gaussian_model():
    model = measured(lambda a, b, c: [a + c, b - c], [0, 0], constraints={"c": (0, 1)})
    found = hl.region(model, "a", "b", cl=0.9, calculator="hybrid", points=12)
    assert found.area() == pytest.approx(math.pi * stats.chi2.ppf(0.9, 2) * 3**0.5, rel=0.05)


def by_toys(model=None, **options):
    model = model or measured(lambda a, b, c: [a + c, b], [0, 1], constraints={"c": (0, 1)})
    return hl.region(model, "a", "b", calculator="toys", points=10, **options).to_dict()


def test_the_seed_matters_and_the_workers_do_not():
    assert by_toys(workers=1) == by_toys(workers=3)
    assert by_toys()["contours"] != by_toys(seed=1)["contours"]


def test_a_checkpoint_resumes_and_refuses_other_jobs(tmp_path):
    path = tmp_path / "region.checkpoint"
    whole = by_toys(checkpoint=path)
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:2]))
    assert by_toys(checkpoint=path) == whole == by_toys()
    for other in {"cl": 0.9}, {"seed": 1}, {"model": corner()}:
        with pytest.raises(hl.InputError, match="another model, other settings"):
            by_toys(checkpoint=path, **other)


@pytest.mark.validation
@pytest.mark.parametrize("truth", [(0.0, 0.0), (0.3, 1.5)])
def test_regions_from_toys_cover_at_a_boundary(truth):
    model, experiments = corner(), 400
    data = model.draw(np.array(truth), experiments, np.random.default_rng(2))
    covered = [
        hl.region(
            replace(model, data=row), "a", "b", cl=0.68, calculator="toys", seed=seed
        ).contains(*truth)
        for seed, row in enumerate(data)
    ]
    assert np.mean(covered) == pytest.approx(0.68, abs=3 * math.sqrt(0.68 * 0.32 / experiments))


def test_a_construction_keeps_a_peaks_yield_physical():
    edges = np.linspace(-1, 1, 21)
    counts = np.round(30 - 20 * np.diff(stats.norm.cdf(edges, 0, 0.1)))
    model = hl.peak_model((counts, edges), background="constant", fixed={"mean": 0, "sigma": 0.1})
    names = "yield", "background_yield"
    assert hl.region(model, *names, calculator="asymptotic").best_fit[0] < 0
    found = hl.region(model, *names, cl=0.68, calculator="toys", toys=100, points=8)
    assert found.best_fit[0] == found.bounds[0][0] == 0
