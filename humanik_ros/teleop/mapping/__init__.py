"""From the operator's hands to joint goals, which the supervisor does not trust."""
