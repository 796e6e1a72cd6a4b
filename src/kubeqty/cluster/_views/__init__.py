"""A state as users see it: the report, its nodes and its pods."""
