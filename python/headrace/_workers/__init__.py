"""The threads and processes that take tasks from the engine and run users' functions."""
