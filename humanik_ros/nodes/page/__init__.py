"""The viewer's browser page."""
