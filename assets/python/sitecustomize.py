"""Redirects imports from the user's checkout to the session's worktree.

An editable install in an environment outside the project names the checkout. Codeforge puts this directory on
PYTHONPATH, so Python runs this module after it has read the environment's .pth files. Entries keep their position in
sys.path, so the project never shadows the standard library.
"""

import os
import sys


def is_within(directory, path):
    return (path + os.sep).startswith(os.path.join(directory, ""))


def map_path(path, checkout, worktree):
    """Returns the counterpart of `path` in `worktree`, or `path` if it is not part of the code in `checkout`."""
    real_path = os.path.realpath(path)
    prefixes = [os.path.realpath(prefix) for prefix in (sys.prefix, getattr(sys, "base_prefix", sys.prefix))]
    is_installed = any(is_within(checkout, prefix) and is_within(prefix, real_path) for prefix in prefixes)
    if is_installed or is_within(worktree, real_path) or not is_within(checkout, real_path):
        return path
    return worktree + real_path[len(checkout) :]


def redirect_imports(checkout, worktree):
    """Maps the entries of sys.path, and the package locations of setuptools' editable installs."""
    sys.path[:] = [map_path(path, checkout, worktree) for path in sys.path]
    for name, module in list(sys.modules.items()):
        if not name.startswith("__editable__"):
            continue
        locations = getattr(module, "MAPPING", {})
        for package in locations:
            locations[package] = map_path(locations[package], checkout, worktree)
        for paths in getattr(module, "NAMESPACES", {}).values():
            paths[:] = [map_path(path, checkout, worktree) for path in paths]


def import_shadowed_module():
    """Removes this directory from sys.path, and runs the environment's own sitecustomize, if it has one."""
    directory = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [path for path in sys.path if os.path.abspath(path) != directory]
    this_module = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if "sitecustomize" not in str(error):
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this_module)


if "CODEFORGE_CHECKOUT" in os.environ and "CODEFORGE_WORKTREE" in os.environ:
    redirect_imports(os.environ["CODEFORGE_CHECKOUT"], os.environ["CODEFORGE_WORKTREE"])
import_shadowed_module()
