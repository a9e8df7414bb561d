"""One file for each command: its options, a library call, and its output. Heavy imports wait until it runs."""
