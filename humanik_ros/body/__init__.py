"""The human body: its anatomy, the solver, the network and the tracker."""
