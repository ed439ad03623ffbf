# What the retargeter is doing with the joints of one controller.

# left, right, waist or head.
string name

# idle (nothing is sent), engaged, braking, or paused: at rest or braking for stale data, and
# resuming without a new press if that is back within half a second.
string phase

# Why it is paused, the last engagement ended, or the last press was refused. Empty while engaged.
string reason

# What would refuse a press now. Empty if a press would engage.
string fault

# A joint limit or a collision keeps the arm from the operator's pose.
bool blocked
