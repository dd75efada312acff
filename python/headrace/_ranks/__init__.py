"""Finds this process's rank, and keeps the ranks of a job in step."""
