"""Filters on personal columns travel encrypted, since proxies and browsers keep addresses."""

from collections.abc import Iterable
from dataclasses import replace

from lakedock.access import Actor
from lakedock.sql.filters import Filter
from lakedock.sql.sealing import seal, unseal


def seal_filter(author: Actor, table: str, filter: Filter) -> str:
    """Any reader of the table may apply the filter, but only its author is shown the value."""
    return seal(_purpose(table), [str(author.id), str(filter)])


def read_filters(actor: Actor, table: str, texts: Iterable[str]) -> tuple[Filter, ...]:
    """Parse the `filter` parameters of a URL, sealed or not."""
    return tuple(_read(actor, table, text) for text in texts)


def _read(actor: Actor, table: str, text: str) -> Filter:
    if ":" in text or (opened := unseal(_purpose(table), text)) is None:
        return Filter.parse(text)
    author, plain = opened
    return replace(Filter.parse(plain), sealed=text, is_hidden=author != str(actor.id))


def _purpose(table: str) -> str:
    return f"filter {table}"
