"""YAML in which a plain word stays text, and a repeated key is an error."""

import re
from typing import Any, ClassVar

import yaml

_SCALARS = {
    "null": r"~|null|",
    "bool": r"true|false",
    "int": r"-?(0|[1-9][0-9]*)",
    "float": r"-?[0-9]+\.[0-9]+(e[-+][0-9]+)?",
}


class _Loader(yaml.SafeLoader):
    # By PyYAML's own rules, `no` is false, `010` is 8 and `2025-03-01` is a date.
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        None: [(f"tag:yaml.org,2002:{t}", re.compile(rf"({p})\Z")) for t, p in _SCALARS.items()]
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode) or key.value in mapping:
                problem = "give each key once, as plain text"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            mapping[key.value] = self.construct_object(value, deep=True)
        return mapping


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def analyze_scalar(self, scalar: str) -> yaml.emitter.ScalarAnalysis:
        analysis = super().analyze_scalar(scalar)
        if not scalar.isprintable():  # Only double quotes keep every kind of line break.
            analysis.allow_single_quoted = False
        return analysis


def load(text: str) -> Any:
    return yaml.load(text, _Loader)


def dump(value: Any) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**31)
