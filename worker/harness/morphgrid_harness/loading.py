"""Imports the campaign's modules in a forked child, with some files replaced or instrumented."""

from __future__ import annotations

import os
import sys

# It is `importlib`'s own, but every interpreter has this module loaded.
from _frozen_importlib_external import SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

# The interpreter itself loaded these, so in a plain run no file of the user's could shadow them.
UNSHADOWED = frozenset({"os", "abc", "io", "stat", "site", "codecs", "encodings", *sys.builtin_module_names})


def enter(root: str, folder: str, zygote_root: str) -> None:
    """Makes this variant's copy of the campaign the working directory, and first on the path."""
    os.chdir(folder)
    moved = [root + entry[len(zygote_root) :] if is_below(entry, zygote_root) else entry for entry in sys.path]
    sys.path[:] = [folder, *moved]
    # `importlib.invalidate_caches` imports 85 modules in some versions, or the user's files of their names.
    for entry, finder in list(sys.path_importer_cache.items()):
        if finder is None or not os.path.isabs(entry) or is_below(entry, root):
            del sys.path_importer_cache[entry]
    shadowed = set(own_names(root)) - UNSHADOWED
    for name in [name for name in sys.modules if name.partition(".")[0] in shadowed]:
        del sys.modules[name]
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()


def is_below(path: str, root: str) -> bool:
    return (path + os.sep).startswith(root + os.sep)


def own_names(root: str) -> list[str]:
    """The top-level modules and packages that the campaign's files offer."""
    return [
        entry.name.partition(".")[0]
        for folder in sys.path
        if is_below(folder, root) and os.path.isdir(folder)
        for entry in os.scandir(folder)
        if entry.name.endswith(".py") or os.path.exists(os.path.join(entry.path, "__init__.py"))
    ]


def substitute(codes: dict[str, CodeType]) -> None:
    """Serves `codes` in place of the files at their paths, however those come to be imported."""
    from_file = SourceFileLoader.get_code

    def get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        return codes.get(os.path.abspath(self.path)) or from_file(self, fullname)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]


def resolve(reference: str) -> Any:
    """The function that `module:name` names."""
    module, _, path = reference.partition(":")
    __import__(module)
    found: Any = sys.modules[module]
    for name in path.split("."):
        if not hasattr(found, name):
            from difflib import get_close_matches

            near = get_close_matches(name, dir(found), 1)
            raise AttributeError(f"{module} has no `{path}`" + (f"; did you mean `{near[0]}`?" if near else ""))
        found = getattr(found, name)
    if not callable(found):
        raise TypeError(f"{reference} is a {type(found).__name__}, and not a function")
    return found


def libraries(root: str, before: set[str], environ_before: dict[str, str]) -> dict[str, Any]:
    """What the zygote needs in order to import the same libraries: see its `preload`."""
    origins = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in list(sys.modules.items())}
    return {
        "modules": [
            name
            for name, origin in origins.items()
            if name not in before and isinstance(origin, str) and not is_below(os.path.abspath(origin), root)
        ],
        "own": own_names(root),
        "path": [entry for entry in map(os.path.abspath, sys.path) if not is_below(entry, root)],
        "environ": {
            name: value for name, value in os.environ.items() if environ_before.get(name) != value and root not in value
        },
    }
