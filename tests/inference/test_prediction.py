import json
from pathlib import Path

import numpy as np
import pyhf
import pytest

import heplimits as hl

ALL_MODIFIERS = Path(__file__).parents[2] / "workspaces" / "all-modifiers.json"


def test_before_the_fit_the_constraints_add_in_quadrature():
    model = hl.counting(
        [9, 30], [2.0, 4.0], [5.0, 20.0], background_error=[1, 3], signal_error=[0.5, 1]
    )
    found = hl.prediction(model)
    assert not found.after_fit
    assert found.covariance == pytest.approx(np.array([[1 + 0.25, 0.5], [0.5, 9 + 1]]))
    assert found.totals["SR_1"].values == pytest.approx([24])
    assert found.samples["SR_1"]["background"].sum_error == pytest.approx(3)
    assert found.samples["SR_1"]["signal"].errors == pytest.approx([1])


def test_after_a_saturated_fit_the_total_has_the_error_of_the_count():
    found = hl.prediction(hl.fit(hl.counting(100, 10.0, 60.0, background_error=8.0)))
    assert found.totals["SR"].sum == pytest.approx(100)
    assert found.totals["SR"].sum_error == pytest.approx(10)
    # Signal and background are anticorrelated, so their errors exceed that of their sum.
    assert found.samples["SR"]["signal"].sum_error == pytest.approx(np.hypot(10, 8))
    assert found.samples["SR"]["background"].sum_error == pytest.approx(8)


def test_errors_agree_with_propagation_through_pyhf():
    result = hl.fit(hl.load(ALL_MODIFIERS))
    oracle, best = (
        pyhf.Workspace(json.loads(ALL_MODIFIERS.read_text())).model(),
        result.values.array,
    )

    def by_sample(values):
        return oracle.main_model.expected_data(values, return_by_sample=True)

    steps = 1e-6 * np.eye(len(best))
    slopes = np.stack([(by_sample(best + h) - by_sample(best - h)) / 2e-6 for h in steps], axis=-1)

    def errors(rows):
        return np.sqrt(np.einsum("...i,ij,...j", rows, result.covariance, rows))

    found = hl.prediction(result)
    for channel, bins in oracle.config.channel_slices.items():
        parts = {
            name: slopes[oracle.config.samples.index(name), bins] for name in found.samples[channel]
        }
        pairs = [(found.samples[channel][name], rows) for name, rows in parts.items()]
        for yields, rows in [*pairs, (found.totals[channel], sum(parts.values()))]:
            assert yields.errors == pytest.approx(errors(rows), rel=1e-5)
            assert yields.sum_error == pytest.approx(errors(rows.sum(axis=0)), rel=1e-5)


def test_the_result_prints_and_has_a_json_form():
    found = hl.prediction(hl.counting(7, 2.0, 4.0, background_error=1.0))
    assert "6.0 +- 1.0" in repr(found)
    channel = json.loads(json.dumps(found.to_dict()))["channels"]["SR"]
    assert channel["observed"] == [7]
    assert channel["samples"]["background"]["sum"] == 4


def test_other_objects_are_refused():
    with pytest.raises(hl.InputError, match="only a model with bins"):
        hl.prediction(hl.poisson.interval(3))
