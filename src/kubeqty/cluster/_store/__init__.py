"""The ledger of what was ingested, and its indexes."""
