"""Reading and writing: images, arrays, models, items and streams."""
