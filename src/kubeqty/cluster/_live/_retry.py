"""When to try again, and when to stop."""

import random

from kubeqty.cluster._errors import ApiError
from kubeqty.cluster._live._api import TlsError

ATTEMPTS = 5  # For a snapshot, and for a watcher until it is first in sync.
FIRST_DELAY = 0.2
LONGEST_DELAY = 10.0
LONGEST_RETRY_AFTER = 300


class Backoff:
    def __init__(self) -> None:
        self.failures = 0

    def after(self, error: Exception) -> float:
        """Count a failure, and return the seconds to wait."""
        ceiling = min(FIRST_DELAY * 2.0 ** min(self.failures, 16), LONGEST_DELAY)
        self.failures += 1
        asked = min(error.retry_after, LONGEST_RETRY_AFTER) if isinstance(error, ApiError) else 0
        return asked + random.uniform(ceiling / 2, ceiling)

    def gives_up_on(self, error: Exception) -> bool:
        if isinstance(error, ApiError) and error.code < 500 and error.code not in (408, 410, 429):
            return True
        return isinstance(error, TlsError) or self.failures + 1 >= ATTEMPTS
