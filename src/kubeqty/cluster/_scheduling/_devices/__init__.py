"""Devices of Dynamic Resource Allocation: what there is, what pods claim, and their filters."""
