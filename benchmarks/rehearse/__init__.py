"""Acts on kubeqty's yeses in a real control plane on loopback, and counts those that fail."""
