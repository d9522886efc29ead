"""Counting a corpus, and carrying vectors over to a new vocabulary."""
