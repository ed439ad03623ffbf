"""From three poses to IK targets: features, the network, and the ways to run them."""
