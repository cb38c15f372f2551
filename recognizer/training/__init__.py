"""Recipes that make and change models."""
