"""The sum of relation energies over an open-vocabulary detector: any nouns, on any photograph."""
