"""Building the book, and the code that runs in its pages."""
