"""The parts of `headrace.expressions`: its tree, its constants and its methods for media."""
