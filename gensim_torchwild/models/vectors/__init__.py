"""`KeyedVectors`: keys, neighbours and files."""
