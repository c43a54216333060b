"""Errors, what people type, and a description shown as text or HTML. Standard library only."""
