"""Calls a user's function on elements: its arguments, random seeds, results and errors."""
