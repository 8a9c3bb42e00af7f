"""What differs between the purposes of a session: their settings, their answers and their results."""
