"""The scaler, which joins `plan` and `shrink` over time."""
