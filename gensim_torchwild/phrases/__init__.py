"""`Phrases`: counting them, and applying them. Private."""
