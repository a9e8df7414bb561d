"""Scores models on held-out scenes: `plan` picks the cases, `runner` runs the `tasks`, and `metrics` gives numbers."""
