"""The page of `relc serve`."""
