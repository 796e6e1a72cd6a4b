"""The parts of `shrink`."""
