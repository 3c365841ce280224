"""Optional dependencies, imported when they are used."""

from importlib import import_module
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, or say which command installs it."""
    try:
        return import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise ImportError(
            f"This needs {package}. Install it with: python -m pip install {package} "
            f'(or, in a clone of gdlearn: python -m pip install ".[{extra}]")'
        ) from error
