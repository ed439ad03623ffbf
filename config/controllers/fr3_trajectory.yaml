# ros2_control controllers for robot:=fr3 output:=trajectory.
controller_manager:
  ros__parameters:
    fr3_arm_controller:
      type: joint_trajectory_controller/JointTrajectoryController

fr3_arm_controller:
  ros__parameters:
    joints:
      - fr3_joint1
      - fr3_joint2
      - fr3_joint3
      - fr3_joint4
      - fr3_joint5
      - fr3_joint6
      - fr3_joint7
    command_interfaces: [effort]
    state_interfaces: [position, velocity]
    # Without this, streamed trajectories saw. Humble calls it open_loop_control.
    interpolate_from_desired_state: true
    # Franka arms stop on a reflex under streamed positions. These gains are a soft start.
    gains:
      fr3_joint1: {p: 400.0, d: 25.0}
      fr3_joint2: {p: 400.0, d: 25.0}
      fr3_joint3: {p: 400.0, d: 25.0}
      fr3_joint4: {p: 400.0, d: 25.0}
      fr3_joint5: {p: 150.0, d: 10.0}
      fr3_joint6: {p: 100.0, d: 8.0}
      fr3_joint7: {p: 40.0, d: 4.0}
