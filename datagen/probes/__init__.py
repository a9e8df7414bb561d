"""Probes: true and false captions, and questions, that only the picture can decide."""
