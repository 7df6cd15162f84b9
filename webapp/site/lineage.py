"""Lays out the lineage diagram, with each table to the right of those that it reads."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter

from flask import url_for

from lakedock.names import VIEW_PREFIX, FolderPath

BOX_WIDTH, BOX_HEIGHT = 250, 50
_X_STEP, _Y_STEP = BOX_WIDTH + 56, BOX_HEIGHT + 14


@dataclass(frozen=True)
class Box:
    table: str
    name: str
    kind: str
    url: str
    x: int
    y: int


@dataclass(frozen=True)
class Drawing:
    boxes: list[Box]
    arrows: list[tuple[Box, Box]]
    width: int
    height: int
    box_width: int = BOX_WIDTH
    box_height: int = BOX_HEIGHT


def draw(table: str, links: Sequence[tuple[str, str]]) -> Drawing:
    """Place the boxes and arrows. `links` are (source, reader) pairs of tables."""
    sources: dict[str, list[str]] = {table: []}
    for source, reader in links:
        sources.setdefault(reader, []).append(source)
    order = list(TopologicalSorter(sources).static_order())
    depths: dict[str, int] = {}
    for each in order:
        depths[each] = max((depths[source] + 1 for source in sources.get(each, ())), default=0)
    columns: dict[int, list[str]] = defaultdict(list)
    # Move each table right, up to its nearest reader, so that fewer arrows cross a box.
    for each in reversed(order):
        readers = [reader for source, reader in links if source == each]
        depths[each] = min((depths[reader] - 1 for reader in readers), default=depths[each])
        columns[depths[each]].append(each)

    tallest = max(map(len, columns.values()))
    boxes = {
        each: _box(each, depth * _X_STEP, (tallest - len(column) + 2 * row) * _Y_STEP // 2)
        for depth, column in columns.items()
        for row, each in enumerate(sorted(column))
    }
    return Drawing(
        boxes=list(boxes.values()),
        arrows=[(boxes[source], boxes[reader]) for source, reader in links],
        width=(len(columns) - 1) * _X_STEP + BOX_WIDTH,
        height=(tallest - 1) * _Y_STEP + BOX_HEIGHT,
    )


def _box(table: str, x: int, y: int) -> Box:
    if path := FolderPath.from_table(table):
        url = url_for(
            "datasets.overview", vendor=path.vendor, project=path.project, folder=path.folder
        )
        return Box(table, path.folder, f"{path.vendor} / {path.project}", url, x, y)
    name = table.removeprefix(VIEW_PREFIX)
    return Box(table, name, "View", url_for("views.view", name=name), x, y)
