# ros2_control controllers for robot:=fr3 output:=trajectory.
# Franka arms stop on a reflex under streamed positions. These gains are a soft start.
# The hand has a node of its own, and no controller.
/**/controller_manager:
  ros__parameters:
    update_rate: 1000
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    fr3_arm_controller:
      type: joint_trajectory_controller/JointTrajectoryController
    franka_robot_state_broadcaster:
      type: franka_robot_state_broadcaster/FrankaRobotStateBroadcaster
    thread_priority: 98

/**/fr3_arm_controller:
  ros__parameters:
    joints:
      - fr3_joint1
      - fr3_joint2
      - fr3_joint3
      - fr3_joint4
      - fr3_joint5
      - fr3_joint6
      - fr3_joint7
    command_interfaces:
      - effort
    state_interfaces:
      - position
      - velocity
    state_publish_rate: 1000.0
    gains:
      fr3_joint1:
        p: 400.0
        d: 25.0
      fr3_joint2:
        p: 400.0
        d: 25.0
      fr3_joint3:
        p: 400.0
        d: 25.0
      fr3_joint4:
        p: 400.0
        d: 25.0
      fr3_joint5:
        p: 150.0
        d: 10.0
      fr3_joint6:
        p: 100.0
        d: 8.0
      fr3_joint7:
        p: 40.0
        d: 4.0
