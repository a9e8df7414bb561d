"""Renders given layouts: a model's, or ones that someone typed."""
