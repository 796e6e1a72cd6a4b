"""The walkers, which copy the table's fields out of JSON, protobuf and Python objects."""
