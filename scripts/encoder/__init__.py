"""The stages of build_encoder.py."""
