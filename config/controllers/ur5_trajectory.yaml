# ros2_control controllers for robot:=ur5 output:=trajectory.
controller_manager:
  ros__parameters:
    ur_arm_controller:
      type: joint_trajectory_controller/JointTrajectoryController

ur_arm_controller:
  ros__parameters:
    joints:
      - shoulder_pan_joint
      - shoulder_lift_joint
      - elbow_joint
      - wrist_1_joint
      - wrist_2_joint
      - wrist_3_joint
    command_interfaces: [position]
    state_interfaces: [position, velocity]
    # Without this, streamed trajectories saw. Humble calls it open_loop_control.
    interpolate_from_desired_state: true
