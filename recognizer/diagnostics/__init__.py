"""What is wrong with a corpus, and why a model gives a clip its word."""
