"""Fail if files import each other in a circle, even inside a function or under TYPE_CHECKING.

import-linter's `acyclic_siblings` takes a folder for one file, and so misses a circle through an __init__.py.
"""

import sys
from graphlib import CycleError, TopologicalSorter

import grimp

if __name__ == "__main__":
    graph = grimp.build_graph("textgauge", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in sorted(graph.modules)}
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        sys.exit(f"These files import each other in a circle: {' -> '.join(reversed(error.args[1]))}")
