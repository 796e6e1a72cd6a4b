"""Persistent volumes: claims, where they can get a volume, attachments, and their filters."""
