"""Editing that keeps the picture. `editor.py` has the steps in their order."""
