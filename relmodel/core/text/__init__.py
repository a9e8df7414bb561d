"""Frozen text models, and the features that a run keeps of them."""
