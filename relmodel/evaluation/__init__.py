"""Tasks, and the rates that come out of them."""
