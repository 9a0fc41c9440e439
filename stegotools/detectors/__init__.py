"""Learners that tell stegos from covers."""
