"""Turning costs into changes: the optimal sender, trellis codes, messages, fixed schemes."""
