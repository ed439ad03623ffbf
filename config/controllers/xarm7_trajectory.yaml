# ros2_control controllers for robot:=xarm7 output:=trajectory.
/**/controller_manager:
  ros__parameters:
    update_rate: 150
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    xarm7_traj_controller:
      type: joint_trajectory_controller/JointTrajectoryController

/**/xarm7_traj_controller:
  ros__parameters:
    joints:
      - joint1
      - joint2
      - joint3
      - joint4
      - joint5
      - joint6
      - joint7
    command_interfaces:
      - position
    state_interfaces:
      - position
      - velocity
    state_publish_rate: 1000.0
