import numpy as np
import pytest
from robots import Bench

OPEN = 0.039


class Hand(Bench):
    """A Panda whose fingers go where they are told, unless a load of some `width` is between."""

    def __init__(self, position):
        super().__init__("panda")
        self.finger, self.width = self.robot.description.joint("panda_finger_joint1"), 0.0
        self.q[self.finger], self.is_quick = position, True

    def pull(self, *triggers):
        """The positions that are sent while the trigger glides through `triggers`."""
        self.grips = []
        for trigger in triggers:
            for value in [*np.linspace(self.trigger, trigger, 12), *[trigger] * 17]:
                self.trigger = value
                self.tick()
                if self.is_quick:
                    self.session.on_gripper_done("right")
                if self.grips:
                    self.q[self.finger] = max(self.grips[-1], self.width)
        return self.grips


def test_the_trigger_closes_and_opens_an_open_gripper():
    hand = Hand(OPEN).press()
    assert not hand.pull(0.03, 0)
    assert hand.pull(0.5)[-1] == pytest.approx(OPEN / 2, abs=1e-3)
    assert hand.pull(0.97)[-1] == 0 and hand.pull(0.02)[-1] == OPEN


@pytest.mark.parametrize("width", [0.0, 0.015, 0.03])
@pytest.mark.parametrize("when", ["before the press", "while engaged"])
def test_a_load_that_another_program_gripped_is_dropped_only_by_a_full_squeeze_and_release(
    width, when
):
    hand = Hand(width if when == "before the press" else OPEN).press()
    if when == "while engaged":
        hand.pull(0.5, 0)
    hand.q[hand.finger] = hand.width = width
    hand.run(0.1)
    assert not hand.pull(0.03, 0, 0.15, 0, 0.9, 0)
    assert hand.pull(1) == [0.0]
    assert hand.pull(0)[-1] == OPEN


def test_a_fault_keeps_the_grip_and_a_loose_trigger_at_the_next_press_does_not_drop_it():
    hand = Hand(OPEN).press()
    hand.width = 0.02
    assert hand.pull(1)[-1] == 0
    hand.silent = {"target"}
    hand.run(0.1)
    assert not hand.pull(0)
    hand.run(0.6)
    hand.silent = set()
    assert not hand.press().pull(0.6, 0) and hand.phases() == {"engaged"}


def test_a_trigger_that_is_let_go_during_a_pause_opens_the_gripper_only_after_it():
    hand = Hand(OPEN).press()
    hand.pull(1)
    hand.silent = {"target"}
    hand.run(0.1)
    assert not hand.pull(0)
    hand.silent = set()
    assert hand.pull(0) == [OPEN]


def test_a_hand_that_preempts_nothing_gets_one_goal_at_a_time_and_none_after_a_release():
    hand = Hand(OPEN).press()
    hand.is_quick = False
    assert hand.pull(1) == [0] and not hand.pull(0, 1, 0.5)
    hand.session.on_gripper_done("right")
    assert hand.pull(0.5) == [pytest.approx(OPEN / 2)] and not hand.pull(0)
    hand.deadman = False
    hand.session.on_gripper_done("right")
    assert not hand.pull(0)


def test_a_trigger_that_is_held_at_the_press_closes_nothing():
    hand = Hand(OPEN)
    hand.trigger = 0.8
    assert not hand.press().pull(0.8)
