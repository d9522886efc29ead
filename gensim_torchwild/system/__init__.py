"""The operating system's services, and all that differs between platforms. Private."""
