"""Reading tensor files, judging an output, and naming its mistake."""
