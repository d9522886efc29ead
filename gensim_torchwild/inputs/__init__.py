"""Recognising what users pass, and turning it into plain keys or into one kind of corpus. Private."""
