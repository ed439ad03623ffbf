"""Every number that the guard acts on. Each is a parameter of the retargeter, under `guard.`."""

from pydantic import Field

from humanik_ros.settings import Settings


class Thresholds(Settings):
    """The guard's limits. The defaults are gentle."""

    rate: float = Field(
        100.0,
        ge=50,
        le=1000,
        description="The fewest commands a second; new targets are answered at once.",
    )
    max_velocity: float = Field(
        2.0, gt=0, le=10, description="rad/s, for each joint; a lower limit in the URDF wins."
    )
    max_acceleration: float = Field(12.0, ge=1, le=100, description="rad/s^2, for each joint.")
    max_jerk: float = Field(200.0, ge=10, le=5000, description="rad/s^3, for each joint.")
    engage_velocity: float = Field(
        0.6, gt=0, le=3, description="rad/s at which a press closes the gap to the operator's pose."
    )
    anticipation: float = Field(
        0.7,
        ge=0,
        le=1,
        description="Share of the limits' lag that is won back; 0 never overshoots.",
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
        description="The targets are the editor's, so a pose that never changes is not a fault.",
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
        0.15, gt=0, le=1, description="Metres that a hand may be from where it was heading."
    )
    head_jump: float = Field(
        0.06, gt=0, le=1, description="Metres that the head may be from where it was heading."
    )
    hand_turn: float = Field(
        1.0, gt=0, le=3, description="Radians that a hand may turn from where it was heading."
    )
    head_turn: float = Field(
        0.25, gt=0, le=3, description="Radians that the head may turn from where it was heading."
    )
