urdf: srs_arm.urdf
base: stand
mapping: clutch
arms:
  left:
    tip: tool
    controller: arm_controller
    ready: [0.0, 0.5, 0.0, 1.2, 0.0, 0.5, 0.0]
