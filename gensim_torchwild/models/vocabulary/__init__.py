"""Counting a corpus, and the tables that follow from the counts."""
