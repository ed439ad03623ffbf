# Rethink Robotics Baxter. Its elbows work above its hands, so it follows changes, not postures.
urdf: package://example-robot-data/robots/baxter_description/urdf/baxter.urdf
base: torso
root_height: 0.93
mapping: clutch
arms:
  left:
    tip: left_gripper
    controller: left_arm_controller
    ready: [-0.4, -0.8, -0.5, 1.6, 0.3, 0.8, 0.0]
    swivel_sign: -1
    gripper: {action: left_gripper_controller/gripper_cmd, joint: l_gripper_l_finger_joint, open: 0.02, closed: 0.0}
  right:
    tip: right_gripper
    controller: right_arm_controller
    ready: [0.4, -0.8, 0.5, 1.6, -0.3, 0.8, 0.0]
    swivel_sign: -1
    gripper: {action: right_gripper_controller/gripper_cmd, joint: r_gripper_l_finger_joint, open: 0.02, closed: 0.0}
