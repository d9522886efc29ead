"""Texts and files become jobs of word ids and tag rows. Private."""
