"""Answering questions about a picture, with a tree that depends on the question."""
