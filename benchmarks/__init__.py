"""Benchmarks. Each takes a folder that holds imdb.txt, imdb.labels and mix.txt; see docs/performance.md."""
