# Its last joint is continuous, and starts just short of half a turn.
urdf: srs_arm.urdf
base: stand
mapping: clutch
arms:
  right:
    tip: tool
    controller: arm_controller
    ready: [0.0, 0.5, 0.0, 1.2, 0.0, 0.5, 3.13]
