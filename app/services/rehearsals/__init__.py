"""Rehearsals: many simulated sessions, kept apart from real answers and real money."""
