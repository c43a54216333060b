"""Judging an output, and naming its mistake."""
