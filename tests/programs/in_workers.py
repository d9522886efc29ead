"""A script with no main guard."""

from helpers import trains_in_workers

print("started")
trains_in_workers()
