"""The `python` kind of agent: a function that the config names as "module:function"."""

from __future__ import annotations

import hashlib
import importlib
import importlib.util
import pkgutil
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from folkmoot.agents.function import FunctionAgent
from folkmoot.errors import ConfigError
from folkmoot.masking import mask_text


class ImportedAgent(FunctionAgent):
    """A `FunctionAgent` whose module is looked for in `folder` first."""

    def __init__(self, name: str, call: str, *, folder: Path, **options: Any) -> None:
        super().__init__(name, load(call, folder), **options)


def load(call: str, folder: Path) -> Any:
    """The object that "module:name" names."""
    module, _, function = call.partition(":")
    if not module or not function:
        raise ConfigError(f'call = {call!r} is not valid. Write it as "module:function".')
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    package, dot, rest = module.removesuffix(".py").partition(".")
    try:
        return pkgutil.resolve_name(f"{_import_name(package, folder)}{dot}{rest}:{function}")
    except Exception as error:
        raise ConfigError(
            f"{call!r} cannot be loaded: {type(error).__name__}: {mask_text(str(error))}. "
            f"Check the name, and that the module is installed or in {folder}."
        ) from error


def _import_name(package: str, folder: Path) -> str:
    """The name of the folder's own module: an alias, if another module is already loaded under its name."""
    local = PathFinder.find_spec(package, [str(folder)])
    loaded = sys.modules.get(package)
    if not (loaded and local and local.origin) or getattr(loaded, "__file__", None) == local.origin:
        return package
    alias = f"{package}_{hashlib.sha256(local.origin.encode()).hexdigest()[:8]}"
    if alias not in sys.modules:
        spec = importlib.util.spec_from_file_location(alias, local.origin)
        assert spec and spec.loader
        module = sys.modules[alias] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[alias]
            raise
    return alias
