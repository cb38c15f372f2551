"""Streams of any length to the words in them."""
