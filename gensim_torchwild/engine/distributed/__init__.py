"""Training across machines. Only `base` may be imported without torch."""
