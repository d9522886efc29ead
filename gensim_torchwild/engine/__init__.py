"""Shared weights, worker processes and the learning-rate schedule. Private."""
