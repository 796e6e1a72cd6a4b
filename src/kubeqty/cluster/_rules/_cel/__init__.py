"""A device's CEL selector, as Google's library evaluates it with Kubernetes' own functions."""
