"""How long each feature takes, and how much memory, at a usual size and at ten times that."""
