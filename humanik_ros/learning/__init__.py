"""Training and scoring the tracker."""
