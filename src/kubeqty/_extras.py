"""The one-line message for an optional dependency that is not installed."""

from importlib.util import find_spec


def require_extra(extra: str, *modules: str) -> None:
    for module in modules:
        if find_spec(module) is None:
            advice = f"install kubeqty with its '{extra}' extra, kubeqty[{extra}]"
            raise ModuleNotFoundError(f"{module} is not installed: {advice}", name=module)
