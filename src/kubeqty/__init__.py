"""Kubernetes resource quantities as exact integers."""

from kubeqty._backend import BACKEND
from kubeqty._errors import QuantityError, QuantityOverflowError
from kubeqty._parsing._dropin import format_quantity
from kubeqty._parsing._exact import Scanned
from kubeqty._parsing._scanner import parse_bytes, parse_millis, parse_quantity, scan_quantity
from kubeqty._values._fits import Fit, fits
from kubeqty._values._quantity import Quantity
from kubeqty._values._resources import Resources
from kubeqty._values._scheduler_units import SchedulerUnits

__version__ = "0.4.0"

__all__ = [
    "BACKEND",
    "Fit",
    "Quantity",
    "QuantityError",
    "QuantityOverflowError",
    "Resources",
    "Scanned",
    "SchedulerUnits",
    "fits",
    "format_quantity",
    "parse_bytes",
    "parse_millis",
    "parse_quantity",
    "scan_quantity",
]

# Pickles then hold the public name, which loads on either backend and in any later release.
for _name in __all__:
    if _name != "BACKEND" and globals()[_name].__module__ != __name__:
        globals()[_name].__module__ = __name__
