"""Descriptions: their grammar and logic, captions and questions."""
