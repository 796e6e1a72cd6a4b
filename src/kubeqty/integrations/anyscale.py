"""Anyscale compute configs, with `required_resources.memory` as the integer its backend takes."""

import copy
from collections.abc import Mapping
from typing import Any

from kubeqty._extras import require_extra
from kubeqty.integrations._anyscale_paths import BadValues, map_memories

__all__ = ["normalize_compute_config", "normalize_compute_config_text"]


def normalize_compute_config(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return a converted copy. A QuantityError gives the path of every bad value."""
    bad = BadValues()
    converted = map_memories(config, bad.to_bytes)
    bad.raise_if_any()
    return copy.deepcopy(converted)


def normalize_compute_config_text(text: str) -> str:
    """Convert YAML or JSON text, in which only the converted values change."""
    require_extra("yaml", "yaml")
    from kubeqty.integrations._anyscale_text import normalize

    return normalize(text)
