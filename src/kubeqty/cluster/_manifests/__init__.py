"""From manifests of any workload kind to their pods."""
