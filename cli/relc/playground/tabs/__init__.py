"""The controls of each tab, and which action each one calls."""
