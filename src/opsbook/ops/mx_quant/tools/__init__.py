"""What this operator tells the tools. The specification, one folder up, never imports it."""
