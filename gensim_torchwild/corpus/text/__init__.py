"""From the bytes of a text to word ids."""
