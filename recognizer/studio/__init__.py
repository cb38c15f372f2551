"""A local page to record words, train on them and try the model."""
