"""The benchmark behind `./run bench`. docs/performance.md has its method and figures."""
