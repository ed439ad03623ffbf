"""The one exception that this package raises on purpose."""


class HumanikError(ValueError):
    """Input that cannot be used. The message names the cause."""
