"""Worker processes and shared memory. All that differs between platforms is here."""
