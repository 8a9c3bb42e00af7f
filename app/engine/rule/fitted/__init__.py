"""Families that are fitted to the answers, case by case: candidates, and rules learned from features."""
