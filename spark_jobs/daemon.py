"""The process from which Spark forks its Python workers, in place of `pyspark.daemon`."""

import gc
import importlib
import sys

# What a worker would otherwise import for itself, again after each idle minute.
_SHARED = ("pandas", "pyspark.worker", "lakedock.crypto.workers")


def main() -> None:
    # Spark puts archives of the installed PySpark first. They hold no bytecode, and each task
    # would spend a seventh of a second listing them again.
    sys.path[:] = [entry for entry in sys.path if not entry.endswith((".zip", ".jar"))]
    sys.path_importer_cache.clear()
    for module in _SHARED:
        importlib.import_module(module)
    gc.freeze()  # A worker collects garbage after every task.
    importlib.import_module("pyspark.daemon").manager()


if __name__ == "__main__":
    main()
