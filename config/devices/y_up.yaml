# The anatomical poses, with the world's and every joint's axes named as in OpenXR.
world: {forward: [0, 0, -1], up: [0, 1, 0]}
head: {forward: [0, 0, -1], up: [0, 1, 0]}
left_hand: {thumb: [0, 0, -1], fingers: [-1, 0, 0]}
right_hand: {thumb: [0, 0, -1], fingers: [1, 0, 0]}
