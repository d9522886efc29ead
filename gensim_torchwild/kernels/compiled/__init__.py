"""The default kernel, compiled by numba for the CPU at hand."""
