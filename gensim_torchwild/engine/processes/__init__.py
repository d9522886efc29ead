"""Worker processes: starting them, talking to them, and losing them."""
