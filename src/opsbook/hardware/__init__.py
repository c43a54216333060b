"""Chips, dtypes, buffers, schedules and plans. Standard library only."""
