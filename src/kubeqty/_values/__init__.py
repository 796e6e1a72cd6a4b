"""Quantity, Resources and fits, and their text."""
