"""Measures of how well a cover hides a message."""
