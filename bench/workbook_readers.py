"""READER reads the workbook at PATH, and prints its rows, the CPU seconds and the peak memory.

The two readers are in different environments, so each is imported only when it is asked for.
"""

import re
import sys
import time
from collections.abc import Callable
from pathlib import Path


def _lakedock() -> Callable[[Path], int]:
    from lakedock.readers import ReadingSettings, open_table

    def count_rows(path: Path) -> int:
        with open_table(path, path.name, ReadingSettings()) as table:
            return sum(map(len, table.batches()))

    return count_rows


def _calamine() -> Callable[[Path], int]:
    from python_calamine import CalamineWorkbook

    return lambda path: len(CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()) - 1


if __name__ == "__main__":
    read = {"Lakedock": _lakedock, "calamine": _calamine}[sys.argv[1]]()
    started = time.process_time()
    rows = read(Path(sys.argv[2]))
    seconds = time.process_time() - started
    [kibibytes] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    print(rows, seconds, int(kibibytes) * 1024)
