"""Yield tables, and predictions from control channels."""

import pytest
from support.analyses import modifier, normsys, sample, signal, workspace
from support.workspace_specs import example

import heplimits as hl

FACTOR = modifier("normfactor", "k")


def transfer(in_signal_region, *extra):
    return hl.load(
        workspace(
            CR=([400], sample("top", [100.0], FACTOR)),
            SR=(in_signal_region, signal(5.0, 1.0), sample("top", [10.0, 5.0], FACTOR, *extra)),
        )
    )


@pytest.mark.parametrize("observed", [[0, 0], [900, 3]])
def test_a_control_fit_predicts_the_other_channels_without_reading_them(observed):
    result = hl.yields(transfer(observed), control_channels="CR")
    predicted = result.after.totals["SR"]
    assert predicted.values == pytest.approx([40, 20])
    assert predicted.errors == pytest.approx([2, 1])
    assert predicted.sum_error == pytest.approx(3)  # The bins are fully correlated.
    assert result.before.totals["SR"].sum == 21
    assert result.to_dict()["after"]["SR"]["observed"] == observed


def test_a_prediction_keeps_the_systematics_that_the_control_channels_do_not_see():
    result = hl.yields(transfer([1, 1], normsys("x", 1.04, 0.96)), control_channels=["CR"])
    assert result.after.totals["SR"].sum_error == pytest.approx((3**2 + 2.4**2) ** 0.5, rel=1e-3)


def test_a_fixed_poi_is_kept():
    model = transfer([1, 1]).with_parameters(fixed={"mu": 2.0})
    assert hl.yields(model, control_channels=["CR"]).after.totals["SR"].sum == pytest.approx(72)


def test_a_prediction_that_the_control_channels_cannot_make_is_refused():
    with pytest.raises(hl.InputError, match="do not determine 'other'"):
        hl.yields(transfer([1, 1], modifier("normfactor", "other")), control_channels=["CR"])
    with pytest.raises(hl.InputError, match="no channel 'VR'"):
        hl.yields(transfer([1, 1]), control_channels=["VR"])


def test_the_tables_have_a_column_to_a_channel_or_to_a_bin():
    rows = hl.yields(transfer([50, 20]), control_channels=["CR"]).summary().tables[1].rows
    assert rows[-2:] == [("total", "400 +- 20", "60.0 +- 3.0"), ("observed", "400", "70")]
    tables = hl.yields(hl.load(example("shape")), per_bin=True).summary().tables
    assert sum(len(table.header) - 1 for table in tables) == 2 * 9
