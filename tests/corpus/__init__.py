"""Tests over files that other projects wrote, in the folder that HEADRACE_CORPUS names."""
