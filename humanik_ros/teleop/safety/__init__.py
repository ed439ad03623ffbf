"""The supervisor, and the monitors that tell it what can be trusted."""
