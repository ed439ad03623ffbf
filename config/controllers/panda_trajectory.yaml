# ros2_control controllers for robot:=panda output:=trajectory.
# Franka arms stop on a reflex under streamed positions. These gains are a soft start.
# The hand has a node of its own, and no controller.
/**/controller_manager:
  ros__parameters:
    update_rate: 1000
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    panda_arm_controller:
      type: joint_trajectory_controller/JointTrajectoryController
    franka_robot_state_broadcaster:
      type: franka_robot_state_broadcaster/FrankaRobotStateBroadcaster
    thread_priority: 98

/**/panda_arm_controller:
  ros__parameters:
    joints:
      - panda_joint1
      - panda_joint2
      - panda_joint3
      - panda_joint4
      - panda_joint5
      - panda_joint6
      - panda_joint7
    command_interfaces:
      - effort
    state_interfaces:
      - position
      - velocity
    state_publish_rate: 1000.0
    gains:
      panda_joint1:
        p: 400.0
        d: 25.0
      panda_joint2:
        p: 400.0
        d: 25.0
      panda_joint3:
        p: 400.0
        d: 25.0
      panda_joint4:
        p: 400.0
        d: 25.0
      panda_joint5:
        p: 150.0
        d: 10.0
      panda_joint6:
        p: 100.0
        d: 8.0
      panda_joint7:
        p: 40.0
        d: 4.0
