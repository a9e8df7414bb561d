"""The `relc` command."""
