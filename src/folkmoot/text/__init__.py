"""The text model: a small classifier that learns each task's answers from the items' text and data."""
