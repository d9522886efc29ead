"""From the user's object to a corpus that the engine can read."""
