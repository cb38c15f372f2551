"""The `Recognizer`: vocabulary, scoring, decision and model file."""
