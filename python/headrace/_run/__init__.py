"""Runs a plan in the engine: fetches its batches, and starts the workers that it asks for."""
