"""What all nodes share: parameters, messages, signals and launching."""
