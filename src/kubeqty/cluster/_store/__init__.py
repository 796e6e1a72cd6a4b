"""The store of what was ingested, and its indexes."""
