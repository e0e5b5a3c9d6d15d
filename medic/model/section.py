"""The base of the sections of `medic.yaml`. A validator's message says how to fix the value."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Self, Union, cast, get_args, get_origin

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    GetCoreSchemaHandler,
    GetJsonSchemaHandler,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import CoreSchema, core_schema


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float | dict) else value


LISTED = BeforeValidator(_listed)
"""Accepts one item in place of a list. A `Section` already does this for its own fields."""


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, defer_build=True
    )

    @classmethod
    def defaults(cls) -> Self:
        """Returns the section with nothing set. Calling the class would first build a validator."""
        return cast(Self, cls.model_construct())

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, value: Any) -> Any:
        """Treats a key with no value as unset, as when all its entries are commented out."""
        if not isinstance(value, dict):
            return value
        return {k: v for k, v in value.items() if v is not None or k not in cls.model_fields}

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: Any, info: ValidationInfo) -> Any:
        kinds = set(_kinds(cls.model_fields[str(info.field_name)].annotation))
        if isinstance(value, bool) and kinds <= {int, float}:
            raise ValueError(f"give a number, not {str(value).lower()}")
        return _listed(value) if kinds <= {tuple, list, set, frozenset} else value


def _kinds(annotation: Any) -> Iterator[Any]:
    """Yields the types that an annotation allows, without None and without their parameters."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin in (Annotated, Union, UnionType):
        for part in parts[:1] if origin is Annotated else parts:
            yield from _kinds(part)
    elif annotation is not NoneType:
        yield origin or annotation


@dataclass(frozen=True)
class _Like:
    pattern: str
    fix: str

    def check(self, value: str) -> str:
        if not re.fullmatch(self.pattern, value):
            is_several = "," in value and re.fullmatch(self.pattern, value.split(",")[0].strip())
            fix = "if it takes several, put them in [square brackets]" if is_several else self.fix
            raise ValueError(f"{value!r} is invalid: {fix}")
        return value

    def __get_pydantic_core_schema__(self, source: Any, then: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_after_validator_function(self.check, then(source))

    def __get_pydantic_json_schema__(self, schema: CoreSchema, then: GetJsonSchemaHandler) -> Any:
        kinds = ["string", "integer"] if re.fullmatch(self.pattern, "1") else "string"
        return then(schema) | {"type": kinds, "pattern": f"^({self.pattern})$"}


def like(pattern: str, fix: str) -> object:
    """Annotates a string that must match a pattern. `fix` is the hint for one that does not.

    The pattern must mean the same in Python and JavaScript, because the JSON Schema holds it too.
    """
    return _Like(pattern, fix)
