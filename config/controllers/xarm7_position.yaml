# ros2_control controllers for robot:=xarm7 output:=position.
/**/controller_manager:
  ros__parameters:
    update_rate: 150
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    xarm7_traj_controller:
      type: forward_command_controller/ForwardCommandController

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
    interface_name: position
