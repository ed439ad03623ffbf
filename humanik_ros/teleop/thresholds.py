"""The supervisor's limits. Each is a parameter of the retargeter, under `guard.`."""

from pydantic import Field

from humanik_ros.settings import Settings

GRACE = 0.5
"""Seconds for which a paused arm waits for its data, and a press for the arm to be ready."""


class Thresholds(Settings):
    """The supervisor's limits."""

    rate: float = Field(
        100.0,
        ge=50,
        le=1000,
        description="The fewest commands a second; new targets are answered at once.",
    )
    max_velocity: float = Field(
        4.0, gt=0, le=10, description="rad/s, for each joint; a lower limit in the URDF wins."
    )
    max_acceleration: float = Field(
        20.0, ge=1, le=100, description="rad/s^2, for each joint; a lower one in the YAML wins."
    )
    max_jerk: float = Field(500.0, ge=10, le=5000, description="rad/s^3, for each joint.")
    engage_velocity: float = Field(
        0.6, gt=0, le=3, description="rad/s at which an arm closes a gap to a hand that is still."
    )
    anticipation: float = Field(
        1.0,
        ge=0,
        le=1,
        description="Share of the hand's velocity that is fed forward; 0 trails by 50 ms.",
    )
    clearance: float = Field(
        0.003,
        ge=0.001,
        le=0.03,
        description="Metres kept between the robot's parts, and from the table.",
    )
    timeout: float = Field(
        0.075,
        ge=0.02,
        le=0.5,
        description="Seconds without a message, a newer stamp or any change in a pose.",
    )
    posed: bool = Field(
        False,
        description="Follow the editor's targets although they are perfectly still.",
    )
    transit: float = Field(
        0.005,
        ge=0,
        le=0.05,
        description="Seconds allowed for the way to a trajectory controller and back.",
    )
    max_delay: float = Field(
        0.15, ge=0.02, le=1, description="Seconds that a delay may grow past its running minimum."
    )
    max_lag: float = Field(
        0.2, gt=0, le=1, description="Radians that a joint may be from all of its recent commands."
    )
    lag_window: float = Field(
        0.15, ge=0.02, le=1, description="Seconds for which a command counts as recent."
    )
    hand_jump: float = Field(
        0.025, gt=0, le=1, description="Metres that a hand may move beyond what its speed explains."
    )
    head_jump: float = Field(
        0.025,
        gt=0,
        le=1,
        description="Metres that the head may move beyond what its speed explains.",
    )
    hand_turn: float = Field(
        0.5, gt=0, le=3, description="Radians that a hand may turn beyond what its speed explains."
    )
    head_turn: float = Field(
        0.06,
        gt=0,
        le=3,
        description="Radians that the head may turn beyond what its speed explains.",
    )
