"""Checks a statement's use of masked columns, and puts tokens in place of the values compared."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial

from sqlalchemy.orm import Session
from sqlglot import exp

from lakedock.sql.errors import MaskedColumnError, QueryError, UnparsedError
from lakedock.sql.lexer import keys, quote_text, tokenize
from lakedock.sql.parsing import TOO_DEEP, parse_query, tokens_of
from lakedock.sql.personal import tokens
from lakedock.sql.personal.constants import Span, read_literal
from lakedock.sql.personal.functions import call_of
from lakedock.sql.personal.operations import Lookup
from lakedock.sql.personal.relations import Tracer
from lakedock.sql.personal.scopes import UNKNOWN, Relation, Scope
from lakedock.sql.personal.tables import Lake, without_final_order
from lakedock.sql.personal.values import Value
from lakedock.sql.statements import Statement
from lakedock.sql.trino import Context

Edits = dict[Span, str]

_KEEPING_TEXT = ("lower", "upper", "trim", "coalesce", "substr", "substring", "split_part", "date")


@dataclass(frozen=True)
class Protected:
    statement: Statement  # For Trino, with tokens in place of the values.
    sealed_text: str  # For keeping. A member can run it in place of what was sent.
    result: Relation = UNKNOWN
    fields: frozenset[str] = frozenset()  # Those that are compared with values.
    tokens: frozenset[str] = frozenset()

    @contextmanager
    def hiding_tokens(self) -> Iterator[None]:
        """Keep the tokens out of Trino's errors, which can quote the query.

        All hashed fields share a salt, so the hash of a guess would test it on any of them.
        """
        try:
            yield
        except QueryError as error:
            if not (quoted := [token for token in self.tokens if token in error.message]):
                raise
            message = re.sub("|".join(quoted), "?", error.message)
            raise QueryError(message, error.name, error.failure) from None


def protect(
    session: Session,
    statement: Statement,
    context: Context,
    groups: Collection[str],
    *,
    author_groups: Collection[str] | None = None,
    is_paged: bool = False,
    is_stored: bool = False,
) -> Protected:
    """Raise MaskedColumnError unless the statement gives the right answer on masked columns.

    Call it after the text check, since its messages name columns. The order of the result does not
    matter if it `is_paged`, where any order will do, or if it `is_stored` as a table.
    """
    chain = [statement]
    while chain[-1].inner:
        chain.append(chain[-1].inner)
    query = chain[-1]
    if not query.is_query:
        # DEALLOCATE needs only the name of its statement, whose text may hold a value.
        needed = statement.prepared | dict.fromkeys(query.prepared, "SELECT 1")
        return Protected(replace(statement, prepared=needed), statement.full_text)
    try:
        result, lookups = _trace(Lake(session), chain, context, is_paged, is_stored)
    except RecursionError:
        raise UnparsedError(1, 1, TOO_DEEP) from None
    _require_no_stray_seal(query.text, lookups)
    if not lookups:
        return Protected(statement, statement.full_text, result)

    author_groups = groups if author_groups is None else author_groups
    zone = context.session.get("time_zone_id", context.time_zone)
    found = list(tokens.replacements(session, lookups, groups, author_groups, zone))
    # A statement that does not run its query gets no token, since a plan would show it.
    runs = statement.is_query and not statement.explain
    for_trino: Edits = {}
    for_keeping: Edits = {}
    for constant, token, sealed in found:
        for_trino |= {constant.span: quote_text(token if runs else "?"), **dict(constant.casts)}
        for_keeping |= {constant.span: quote_text(sealed), **dict(constant.casts)}
    masks = (mask for each in lookups if each.constant.span in for_trino for mask in each.masks)
    return Protected(
        _rewritten(statement, for_trino),
        _rewritten(statement, for_keeping).full_text,
        result,
        frozenset(f"{mask.folder}.{mask.field}" for mask in masks if runs),
        frozenset(each.token for each in found),
    )


def seal_refused(session: Session, statement: Statement) -> str:
    """The text of a query that `protect` refuses, with the values sealed that look personal.

    The query cannot be followed, so these are the literals compared with a masked column's name.
    """
    lake, words = Lake(session), tokenize(statement.text)
    masks = {
        name: mask
        for table in sorted(statement.tables)
        for name, value in lake.masked(table).items()
        for mask in value.masks
    }
    edits: Edits = {}
    for predicate in parse_query(statement.text, words).find_all(exp.Predicate, exp.Case):
        operands = list(predicate.iter_expressions())
        if isinstance(predicate, exp.Case):
            operands = [predicate.this, *(branch.this for branch in predicate.args["ifs"])]
        subjects = (_subject(operand) for operand in operands)
        mask = next((masks[name] for name in subjects if name in masks), None)
        for spelt in filter(None, (tokens_of(operand, words) for operand in operands if operand)):
            literal = read_literal(spelt)
            if mask and literal and literal[1] and not tokens.SEALED.fullmatch(literal[1]):
                with suppress(MaskedColumnError):  # Without the key, it waits for a later build.
                    [sealed] = tokens.seal(session, [literal], mask)
                    edits[Span(spelt[0].start, spelt[-1].end, False)] = quote_text(sealed)
    return _edited(statement.text, edits)


def _subject(operand: exp.Expr | None) -> str | None:
    """The name of the column that an operand is, or is a tidied form of."""
    while operand is not None and not isinstance(operand, exp.Column):
        name, arguments = call_of(operand)
        if isinstance(operand, exp.Cast | exp.Paren):
            operand = operand.this
        else:
            operand = arguments[0] if name in _KEEPING_TEXT and arguments else None
    return operand.name.lower() if operand else None


def _trace(
    lake: Lake, chain: Sequence[Statement], context: Context, is_paged: bool, is_stored: bool
) -> tuple[Relation, list[Lookup]]:
    query = chain[-1]
    names = {name for table in query.tables for name in lake.masked(table)}
    if not names:
        return UNKNOWN, []
    words = tokenize(query.text)
    tree = parse_query(query.text, words)
    if not any(_can_reach(node, names) for node in tree.walk()):
        return UNKNOWN, []
    if is_paged:
        tree.set("order", None)
    elif is_stored:
        without_final_order(tree)
    tracer = Tracer(words, partial(lake.find, context), _arguments(chain))
    return tracer.trace(tree), tracer.operations.lookups


def _can_reach(node: exp.Expr, names: Collection[str]) -> bool:
    """Whether the node names one of these columns, or could give one another name."""
    if isinstance(node, exp.Star):
        return not isinstance(node.parent, exp.Anonymous)
    if isinstance(node, exp.TableAlias):
        return bool(node.columns)
    return isinstance(node, exp.Identifier) and node.name.lower() in names


def _arguments(chain: Sequence[Statement]) -> list[Value]:
    for link in chain[:-1]:
        words = tokenize(link.text)
        if words[0].key == "EXECUTE" and "USING" in keys(words):
            using, *rest = words[keys(words).index("USING") :]
            words = [using._replace(text="SELECT"), *rest]
            expressions = Tracer(words, lambda *_: UNKNOWN).expressions
            expressions.in_arguments = True
            return expressions.all(parse_query(link.text, words).selects, Scope())
    return []


def _require_no_stray_seal(text: str, lookups: Iterable[Lookup]) -> None:
    if tokens.SEALED_PREFIX not in text:
        return
    compared = {lookup.constant.span.start for lookup in lookups}
    for word in tokenize(text):
        if tokens.SEALED.fullmatch(word.value) and word.start not in compared:
            raise MaskedColumnError(
                "The SQL has a sealed value that is not compared with an encrypted or hashed "
                "column. If the column is no longer masked so, write the value again in its place."
            )


def _rewritten(statement: Statement, edits: Edits) -> Statement:
    if statement.inner is None:
        own = {span: text for span, text in edits.items() if not span.in_arguments}
        return replace(statement, text=_edited(statement.text, own))
    old, inner = statement.inner.text, _rewritten(statement.inner, edits)
    words = tokenize(statement.text)
    own = {}
    if words[0].key == "EXECUTE":
        own = {span: text for span, text in edits.items() if span.in_arguments}
        if words[2:] and words[2].kind == "string":
            own[Span(words[2].start, words[2].end, True)] = quote_text(inner.text)
    elif words[0].key != "DESCRIBE":
        own[Span(len(statement.text) - len(old), len(statement.text), False)] = inner.full_text
    # An EXECUTE has taken over the EXPLAIN of the statement that it runs.
    needed = inner.text if words[0].key == "EXECUTE" else inner.full_text
    prepared = dict.fromkeys(statement.prepared, needed)
    return replace(statement, text=_edited(statement.text, own), inner=inner, prepared=prepared)


def _edited(text: str, edits: Edits) -> str:
    pieces, done = [], 0
    for span in sorted(edits):
        pieces += [text[done : span.start], edits[span]]
        done = span.end
    return "".join([*pieces, text[done:]])
