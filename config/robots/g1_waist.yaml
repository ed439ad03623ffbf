# Unitree G1, turning at the waist with the operator.
like: g1
followers:
  waist:
    joints: [waist_yaw_joint]
    controller: waist_controller
