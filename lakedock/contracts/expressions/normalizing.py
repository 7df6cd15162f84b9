"""Rewrites Spark's alternative syntax, such as `LIKE ANY`, as plain calls and operators."""

from sqlglot import exp

_TRIMS = {"LEADING": "ltrim", "TRAILING": "rtrim"}


def normalize(node: exp.Expr) -> exp.Expr:
    """Return the plain form of this node, or the node itself. Its children are not rewritten."""
    match node:
        case exp.Substring():
            return _call("substring", node.this, node.args.get("start"), node.args.get("length"))
        case exp.StrPosition():
            return _call("locate", node.args.get("substr"), node.this, node.args.get("position"))
        case exp.Trim() if not node.args.get("collation"):
            return _call(_TRIMS.get(node.text("position"), "trim"), node.expression, node.this)
        case exp.Like() | exp.ILike() if isinstance(node.expression, exp.Any | exp.All):
            return _each_pattern(node)
        case exp.Anonymous():
            return _plain_call(node)
    return node


def _call(name: str, *args: exp.Expr | None) -> exp.Expr:
    return exp.Anonymous(this=name, expressions=[arg for arg in args if arg is not None])


def _each_pattern(like: exp.Expr) -> exp.Expr:
    listed = like.expression.this
    tests = [
        type(like)(this=like.this.copy(), expression=pattern, negate=like.args.get("negate"))
        for pattern in (listed.expressions if isinstance(listed, exp.Tuple) else [listed])
    ]
    join = exp.or_ if isinstance(like.expression, exp.Any) else exp.and_
    return exp.paren(join(*tests)) if tests else like


def _plain_call(node: exp.Anonymous) -> exp.Expr:
    match node.name.lower(), node.expressions:
        case "nvl2", [value, filled, blank]:
            return _call("if", _call("isnotnull", value), filled, blank)
        case (("date_part" | "datepart"), [exp.Literal() as part, value]):
            return exp.Extract(this=exp.var(part.name), expression=value)
        case "array_contains", [exp.Anonymous() as items, value] if items.name.lower() == "array":
            return exp.In(this=value, expressions=items.expressions)
    return node
