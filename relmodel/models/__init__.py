"""The models. None of them imports another, or a judge."""
