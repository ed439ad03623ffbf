# The fields of interfaces that the ROS wheels lack.
tf2_msgs:
  msg/TFMessage.msg: ["geometry_msgs/TransformStamped[] transforms"]
control_msgs:
  msg/GripperCommand.msg: [float64 position, float64 max_effort]
  action/GripperCommand.action: [
    GripperCommand command,
    "---", float64 position, float64 effort, bool stalled, bool reached_goal,
    "---", float64 position, float64 effort, bool stalled, bool reached_goal,
  ]
  action/ParallelGripperCommand.action: [
    sensor_msgs/JointState command,
    "---", sensor_msgs/JointState state, bool stalled, bool reached_goal,
    "---", sensor_msgs/JointState state,
  ]
  msg/JointTolerance.msg: [string name, float64 position, float64 velocity, float64 acceleration]
  msg/JointComponentTolerance.msg: [
    string joint_name, uint16 component, float64 position, float64 velocity, float64 acceleration,
  ]
  msg/JointTrajectoryControllerState.msg: [
    std_msgs/Header header, "string[] joint_names",
    trajectory_msgs/JointTrajectoryPoint reference, trajectory_msgs/JointTrajectoryPoint feedback,
    trajectory_msgs/JointTrajectoryPoint error, trajectory_msgs/JointTrajectoryPoint output,
    "string[] multi_dof_joint_names",
    trajectory_msgs/MultiDOFJointTrajectoryPoint multi_dof_reference,
    trajectory_msgs/MultiDOFJointTrajectoryPoint multi_dof_feedback,
    trajectory_msgs/MultiDOFJointTrajectoryPoint multi_dof_error,
    trajectory_msgs/MultiDOFJointTrajectoryPoint multi_dof_output,
    float64 speed_scaling_factor,
  ]
  action/FollowJointTrajectory.action: [
    trajectory_msgs/JointTrajectory trajectory,
    trajectory_msgs/MultiDOFJointTrajectory multi_dof_trajectory,
    "JointTolerance[] path_tolerance", "JointComponentTolerance[] component_path_tolerance",
    "JointTolerance[] goal_tolerance", "JointComponentTolerance[] component_goal_tolerance",
    builtin_interfaces/Duration goal_time_tolerance,
    "---", int32 error_code, string error_string,
    "---", std_msgs/Header header, "string[] joint_names",
    trajectory_msgs/JointTrajectoryPoint desired, trajectory_msgs/JointTrajectoryPoint actual,
    trajectory_msgs/JointTrajectoryPoint error, int32 index, "string[] multi_dof_joint_names",
    trajectory_msgs/MultiDOFJointTrajectoryPoint multi_dof_desired,
    trajectory_msgs/MultiDOFJointTrajectoryPoint multi_dof_actual,
    trajectory_msgs/MultiDOFJointTrajectoryPoint multi_dof_error, int32 multi_dof_index,
  ]
controller_manager_msgs:
  msg/ChainConnection.msg: [string name, "string[] reference_interfaces"]
  msg/ControllerState.msg: [
    string name, string state, string type, bool is_async, uint16 update_rate,
    "string[] claimed_interfaces", "string[] required_command_interfaces",
    "string[] required_state_interfaces", bool is_chainable, bool is_chained,
    "string[] exported_state_interfaces", "string[] reference_interfaces",
    "ChainConnection[] chain_connections",
  ]
  srv/ListControllers.srv: ["---", "ControllerState[] controller"]
unitree_hg:
  msg/MotorCmd.msg: [uint8 mode, float32 q, float32 dq, float32 tau, float32 kp, float32 kd, uint32 reserve]
  msg/LowCmd.msg: [uint8 mode_pr, uint8 mode_machine, "MotorCmd[35] motor_cmd", "uint32[4] reserve", uint32 crc]
  msg/MotorState.msg: [
    uint8 mode, float32 q, float32 dq, float32 ddq, float32 tau_est, "int16[2] temperature",
    float32 vol, "uint32[2] sensor", uint32 motorstate, "uint32[4] reserve",
  ]
  msg/IMUState.msg: [
    "float32[4] quaternion", "float32[3] gyroscope", "float32[3] accelerometer", "float32[3] rpy",
    int16 temperature,
  ]
  msg/LowState.msg: [
    "uint32[2] version", uint8 mode_pr, uint8 mode_machine, uint32 tick, IMUState imu_state,
    "MotorState[35] motor_state", "uint8[40] wireless_remote", "uint32[4] reserve", uint32 crc,
  ]
