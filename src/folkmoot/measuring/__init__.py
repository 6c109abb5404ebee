"""Measure a file: the mean that people would have given its rows, from their answers on a sample."""
