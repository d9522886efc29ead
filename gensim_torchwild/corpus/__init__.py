"""Turning texts and files into jobs of word rows and tag rows. Private."""
