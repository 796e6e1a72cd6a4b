"""One engine for fit, place, drain and plan: the filters, the score, and a scratch copy."""
