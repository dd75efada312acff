"""Builds the steps of a dataset, and keeps its seed and its count of epochs."""
