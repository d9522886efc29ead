"""The only recogniser of what users hold: it becomes plain keys, or one kind of corpus. Private."""
