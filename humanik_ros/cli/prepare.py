"""`humanik prepare`."""


def prepare() -> None:
    """Compile the tracker and the robot's code into the user's cache, so that nodes start at once.

    Run it after installing or updating. All robots share the same machine code.
    """
    from humanik_ros.body.tracker.body_tracker import BodyTracker
    from humanik_ros.robot.config import RobotConfig
    from humanik_ros.robot.model import Robot
    from humanik_ros.teleop.impedance import Impedance
    from humanik_ros.teleop.warm_up import rehearse

    BodyTracker()
    # numba compiles a function when it is first called. These two robots call every one.
    for name in ("panda", "g1_waist"):
        robot = Robot(RobotConfig.load(name))
        _ = robot.warnings
        rehearse(robot)
    Impedance(robot)
    arm, out_of_reach = robot.arms["right"], (9, 0, 0, 0, 0, 0, 1)
    arm.solve(out_of_reach, 0.0)
