"""ERGMs for networks whose ties have weights (Krivitsky 2012)."""
