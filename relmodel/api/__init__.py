"""The public functions, one for each command, and the registry of models."""
