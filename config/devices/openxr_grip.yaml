# OpenXR or WebXR as it comes: x right, y up, -z forward. The head is between the eyes, and the
# grip pose is in the fist. No standard places the wrist, so calibrate to find your own.
world: {forward: [0, 0, -1], up: [0, 1, 0]}
head: {forward: [0, 0, -1], up: [0, 1, 0], position: [0, -0.05, 0.09]}
left_hand: {thumb: [0, 0, -1], fingers: [0, -1, 0], position: [-0.036, 0.065, 0.003]}
right_hand: {thumb: [0, 0, -1], fingers: [0, -1, 0], position: [0.036, 0.065, 0.003]}
