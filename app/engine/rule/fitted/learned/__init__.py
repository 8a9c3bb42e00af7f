"""A rule learned from numbers, categories and text."""
