"""Turning the bytes of a text file into word ids."""
