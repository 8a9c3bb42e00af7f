"""Askwise: asks specialists only the questions whose answers are worth their price."""
