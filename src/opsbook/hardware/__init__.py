"""Names, chips, buffers and plans. Standard library only."""
