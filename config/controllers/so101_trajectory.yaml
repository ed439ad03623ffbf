# ros2_control controllers for robot:=so101 output:=trajectory.
controller_manager:
  ros__parameters:
    arm_controller:
      type: joint_trajectory_controller/JointTrajectoryController

arm_controller:
  ros__parameters:
    joints:
      - shoulder_pan
      - shoulder_lift
      - elbow_flex
      - wrist_flex
      - wrist_roll
    command_interfaces: [position]
    state_interfaces: [position, velocity]
    # Without this, streamed trajectories saw. Humble calls it open_loop_control.
    interpolate_from_desired_state: true
