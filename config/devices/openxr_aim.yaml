# The aim pose of a Quest controller, from which the grip is 45 degrees about x and (4, -16, 50) mm.
like: openxr_grip
left_hand: {thumb: [0, 1, -1], fingers: [0, -1, -1], position: [-0.040, 0.028, 0.098]}
right_hand: {thumb: [0, 1, -1], fingers: [0, -1, -1], position: [0.040, 0.028, 0.098]}
