"""Kubernetes' rules: a pod's amounts, the API server's defaults, selectors and admission."""
