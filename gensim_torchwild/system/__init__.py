"""The operating system, and nothing of embeddings. All that differs between platforms is here. Private."""
