# Hand tracking's wrist joint: +z away from the fingers, and +y out of the back of the hand.
like: openxr_grip
left_hand: {thumb: [1, 0, 0], fingers: [0, 0, -1], position: [0, 0, 0]}
right_hand: {thumb: [-1, 0, 0], fingers: [0, 0, -1], position: [0, 0, 0]}
