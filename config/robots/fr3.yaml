# Franka Research 3. The preview shows the Panda, whose kinematics it shares. A real one's limits
# and shapes come from its robot_description.
like: panda
rename: {panda_: fr3_}
base: fr3_link0
arms:
  right:
    tip: fr3_hand_tcp
    controller: fr3_arm_controller
    accelerations: [10, 10, 10, 10, 10, 10, 10]
    gripper: {action: franka_gripper/gripper_action, joint: fr3_finger_joint1}
