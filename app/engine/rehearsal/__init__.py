"""Simulated sessions on known answers, and how they are scored and compared."""
