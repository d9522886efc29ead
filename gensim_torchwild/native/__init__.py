"""Compiling Python to machine code. All use of the private parts of numba and llvmlite is here. Private."""
