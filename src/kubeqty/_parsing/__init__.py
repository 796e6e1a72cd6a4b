"""From text to exact numbers: the units, the grammar, and a scanner for usual input."""
