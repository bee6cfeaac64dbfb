"""Profiles whose conditional fits have two wells."""

import numpy as np
import pytest
from support.small_workspaces import modifier, one_channel

import heplimits as hl
from heplimits.inference.intervals import free_profile


@pytest.fixture
def two_ways_down():
    """A large signal leaves no room for the background, which either parameter can remove."""
    shift = modifier("shift", "histosys", {"hi_data": [740], "lo_data": [300]})
    statistics = modifier("statistics", "staterror", [280])
    return hl.load(one_channel(1, 520, 367, modifiers=[shift, statistics]))


def lowest_by_brute_force(model, mu):
    names = model.parameters.names
    grid = {"shift": np.linspace(-3, 1, 801), "statistics[0]": np.linspace(1e-10, 1.2, 801)}
    mesh = np.meshgrid(*[grid.get(name, [mu]) for name in names])
    return model.evaluate(model.data, np.stack(mesh, axis=-1).reshape(-1, 3)).deviance.min()


def test_a_point_in_the_higher_well_is_refitted_from_its_neighbour(two_ways_down):
    model = two_ways_down
    profile = free_profile(model, None)
    wrong_start = model.vector({"shift": -2.3, "statistics": [1.0]})
    stuck = model.minimise(model.data, wrong_start, *model.bounds_with(model.poi_index, 380, 380))
    lowest = lowest_by_brute_force(model, 380.0)
    assert stuck.deviance > lowest + 1

    profile._keep(380.0, stuck)
    for mu in np.linspace(100, 379, 30):
        profile.at(mu)
    assert profile.at(380.0).deviance == pytest.approx(lowest, abs=1e-3)
    assert profile.revisions > 0
