"""Feature sets. Each maps one image to one float32 vector."""
