"""Resolve the settings of three layers, from the contract and the defaults, into one policy."""

from dataclasses import dataclass, fields

from lakedock.contracts.dialect import keys
from lakedock.contracts.dialect.blocks import YamlEntry, first_set
from lakedock.contracts.model import Evolution, Policy, UnknownFields

_UNKNOWN_FIELDS = {choice.value: choice for choice in UnknownFields}
_EVOLUTIONS = {choice.value: choice for choice in Evolution} | {
    "append": Evolution.COMPATIBLE,
    "merge": Evolution.COMPATIBLE,
    "overwrite": Evolution.ALLOW,
}


@dataclass(frozen=True)
class _Settings:
    """The settings of one block. None means that a setting is not given."""

    unknown_fields: UnknownFields | None = None
    evolution: Evolution | None = None
    validates: bool | None = None
    cast_to_string: bool | None = None

    def over(self, defaults: "_Settings") -> "_Settings":
        pairs = ((getattr(self, key.name), getattr(defaults, key.name)) for key in fields(self))
        return _Settings(*(default if own is None else own for own, default in pairs))


def read_policy(root: YamlEntry, system: YamlEntry) -> tuple[Policy, bool]:
    """The policy, and whether rules are run."""
    own, defaults = (
        document["server"].block((*keys.SERVER, *keys.LAYERS)) for document in (root, system)
    )
    shared = _read_server(own, _read_schema_policy(root["schema_policy"]))
    layers = {}
    for layer in keys.LAYERS:
        mine, default = own[layer].block(keys.SERVER), defaults[layer].block(keys.SERVER)
        layers[layer] = (
            _read_server(mine).over(shared).over(_read_server(default)).over(_read_server(defaults))
        )
    gold_text = first_set(own["gold"]["cast_to_string"], defaults["gold"]["cast_to_string"])
    if gold_text.flag() and not layers["silver"].cast_to_string:
        gold_text.warn(f"{gold_text.path} is not run: gold has silver's types. Set it for silver.")
    settings = layers.values()
    policy = Policy(
        unknown_fields=max(
            (layer.unknown_fields or UnknownFields.ALLOW for layer in settings),
            key=list(UnknownFields).index,
        ),
        evolution=max(
            (layer.evolution or Evolution.ALLOW for layer in settings), key=list(Evolution).index
        ),
        cast_to_string=bool(layers["silver"].cast_to_string),
        fail_on_quarantine=_read_quarantine(root["quarantine"], system["quarantine"]),
    )
    return policy, any(layer.validates is not False for layer in settings)


def _read_schema_policy(block: YamlEntry) -> _Settings:
    block.block(keys.SCHEMA_POLICY)
    return _Settings(
        block["unknown_fields"].choice(_UNKNOWN_FIELDS), block["evolution"].choice(_EVOLUTIONS)
    )


def _read_server(server: YamlEntry, top_level: _Settings | None = None) -> _Settings:
    """Read a `server` block.

    Its own `schema_policy` overrides `top_level`, and both override the deprecated keys.
    """
    evolution, drift = server["schema_evolution"], server["allow_schema_drift"]
    if evolution:
        evolution.warn(f"{evolution.path} is deprecated. Use schema_policy.evolution.")
    if drift:
        drift.warn(
            f"{drift.path} is deprecated. Use schema_policy.unknown_fields: allow for true, "
            "or quarantine for false."
        )
    rest = _Settings(
        {None: None, True: UnknownFields.ALLOW, False: UnknownFields.QUARANTINE}[drift.flag()],
        evolution.choice(_EVOLUTIONS),
        server["mode"].choice({"validate": True, "ingest": False}),
        server["cast_to_string"].flag(),
    )
    return _read_schema_policy(server["schema_policy"]).over(top_level or _Settings()).over(rest)


def _read_quarantine(*blocks: YamlEntry) -> bool:
    for block in blocks:
        block.block(keys.QUARANTINE)
        for entry in (block["enabled"], block["include_error_reason"]):
            if entry.flag() is False:
                entry.warn(f"{entry.path} is not run: rejected rows are always kept, with reasons.")
    return bool(first_set(*(block["fail_on_quarantine"] for block in blocks)).flag())
