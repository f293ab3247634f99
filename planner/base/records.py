"""Records of users' values, each checked by the rule in its field's annotation."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Annotated, Any, ClassVar, get_type_hints

import msgspec
from msgspec import Meta

from planner.base import values

Rule = Callable[[str, Any], Any]

Metres = Annotated[float, Meta(ge=0, le=values.MOST_METRES)]
Factor = Annotated[float, Meta(ge=0, le=values.MOST_FACTOR)]
NotNegative = Annotated[float, Meta(ge=0)]


class Record(msgspec.Struct, frozen=True, kw_only=True):
    """Each field is a `bool`, or is annotated with a `Meta` range or with a `Rule` that returns the clean value.

    `msgspec.convert` would not do: it skips records that are built directly, and refuses NumPy's numbers.
    """

    key_prefix: ClassVar[str] = ""
    """What stands before a field's name in an error."""

    def __post_init__(self) -> None:
        for name, rule in _rules(type(self)):
            msgspec.structs.force_setattr(self, name, rule(self.key_prefix + name, getattr(self, name)))


def one_of(*options: str) -> Rule:
    return partial(values.choice, options=options)


@cache
def _rules(record: type[Record]) -> list[tuple[str, Rule]]:
    annotations = get_type_hints(record, include_extras=True)
    return [(name, _rule(annotations[name])) for name in record.__struct_fields__]


def _rule(annotation: Any) -> Any:
    if annotation is bool:
        return values.flag
    (rule,) = annotation.__metadata__
    if isinstance(rule, Meta):
        return partial(
            values.number,
            least=-math.inf if rule.ge is None else rule.ge,
            most=math.inf if rule.le is None else rule.le,
        )
    return rule
