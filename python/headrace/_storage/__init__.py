"""Lists and reads the URLs that the engine cannot reach by itself."""
