"""The bridge to the engine: its C declarations, and the loading of its libraries."""
