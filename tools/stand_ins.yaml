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
