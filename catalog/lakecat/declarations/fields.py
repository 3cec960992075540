"""The building blocks of the YAML's models."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, StringConstraints, model_validator

from lakecat import values
from lakecat.errors import InputError
from lakecat_crawlers.common.credentials import name_without_credentials


class Strict(BaseModel):
    """An unknown key is a mistake, and a key with no value is as good as absent. Docstrings go into the JSON Schema."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, populate_by_name=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: Any) -> Any:
        if isinstance(data, dict):
            return {key: value for key, value in data.items() if value is not None or key not in cls.model_fields}
        return {} if data is None else data

    def body(self) -> dict[str, Any]:
        """As it is stored."""
        return self.model_dump(mode="json", exclude_none=True, by_alias=True)


def short_form(key: str, *types: type) -> Any:
    """A validator that takes a bare value of one of these types, in place of all the model's keys, for `key`."""
    return model_validator(mode="before")(lambda data: {key: data} if isinstance(data, types) else data)


def checked(read: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """One of the readers in `values`, as a validator."""

    def validate(value: Any) -> Any:
        try:
            return read(value)
        except InputError as error:
            raise ValueError(str(error)) from None

    return validate


def listed(value: Any) -> Any:
    """One text stands for a list of one. With a comma, outside the braces of a glob, it could be meant as several."""
    if isinstance(value, str) and "," in value and "{" not in value:
        raise ValueError('Write several values as [a, b], and one that has a comma as ["a, b"].')
    return [value] if isinstance(value, str) else value


_Filled = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
# Whoever declares an address refuses a secret in it, or keeps that apart.
Address = Annotated[_Filled, AfterValidator(checked(values.label))]
Text = Annotated[Address, AfterValidator(name_without_credentials)]
# For people to read. A URL in it loses its password.
Prose = Annotated[_Filled, AfterValidator(values.without_credentials)]
Texts = Annotated[list[Text], BeforeValidator(listed, json_schema_input_type=list[str] | str)]
Seconds = Annotated[float, BeforeValidator(checked(values.duration_seconds), json_schema_input_type=str)]
Severity = Literal["info", "warning", "error"]
