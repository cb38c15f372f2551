"""Data that ships with `recognizer`."""
