"""What users ask of a state. Each answer comes from a simulation."""
