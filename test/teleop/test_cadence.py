import numpy as np
import pytest

from humanik_ros.teleop.cadence import Cadence


def beats(rate):
    cadence, random = Cadence(0.01), np.random.default_rng(rate)
    arrivals = 1e9 + np.arange(3 * rate) / rate + random.exponential(1e-4, 3 * rate)
    return np.array([cadence.note(now) or np.nan for now in arrivals])[2 * rate :]


@pytest.mark.parametrize("rate", [100, 125, 150, 500])
def test_each_cycle_gets_one_tick_and_all_are_equally_long(rate):
    np.testing.assert_allclose(np.diff(beats(rate)), 1 / rate, atol=1e-4)


def test_a_very_fast_controller_gets_a_tick_every_other_cycle_and_a_slow_one_none():
    assert np.isnan(beats(1000)).mean() == pytest.approx(0.5, abs=0.02)
    assert np.isnan(beats(50)).all()
