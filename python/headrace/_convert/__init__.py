"""Converts between Python's values and the engine's record batches, in both directions."""
