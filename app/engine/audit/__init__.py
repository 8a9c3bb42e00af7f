"""Measuring how well fixed predictions do on a finite population. docs/audit-methods.md has the reasoning."""
