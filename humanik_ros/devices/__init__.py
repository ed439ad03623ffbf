"""From what a headset reports to what the tracker takes."""
