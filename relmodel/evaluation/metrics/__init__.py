"""Measures that know nothing of models or judges."""
