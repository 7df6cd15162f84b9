"""Whether Spark can run natively here, with Apache DataFusion Comet."""

import platform
from collections.abc import Mapping
from pathlib import Path

from lakedock_cli.stack.placement import uses_s3_warehouse

# Comet's library is built for these, and would crash Java on a processor without them.
_FEATURES = {
    "x86_64": {"avx2", "bmi2", "fma"},
    "aarch64": {"asimddp", "atomics", "crc32"},
}


def runs_natively(settings: Mapping[str, str]) -> bool:
    if settings.get("LAKEDOCK_SPARK_NATIVE", "").lower() in ("0", "false", "no"):
        return False
    if uses_s3_warehouse(settings):  # Comet would leave the writing to Java, which is the cost.
        return False
    needed = _FEATURES.get(platform.machine())
    if needed is None or platform.libc_ver()[0] != "glibc":
        return False
    return needed <= set(Path("/proc/cpuinfo").read_text().split())
