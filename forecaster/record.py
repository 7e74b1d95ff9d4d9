"""The base of every setting and stored description."""

from pydantic import BaseModel, ConfigDict, ValidationError


class Record(BaseModel):
    """Immutable, checked on creation, and convertible to and from JSON. Unknown keys are refused."""

    # A column may be called 2020. Schemas are built on first use, which keeps start-up short.
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )


def explain(group: str, error: ValidationError, schema: type[Record]) -> str:
    """One line that names the first offending key of a config group."""
    first = error.errors()[0]
    # A location also lists positions in a list and the branches of a union, which are not keys.
    path = [part for part in first["loc"] if isinstance(part, str) and part.isidentifier()]
    key = ".".join(part for part in [group, *path] if part and part not in ("int", "float", "str"))
    if first["type"] == "extra_forbidden":
        options = f" here (choose from: {', '.join(schema.model_fields) or 'there are none'})"
        return f"{key} is not a setting{options if len(path) == 1 else ''}"
    if first["type"] == "missing":
        return f"{key} is missing"
    if first["type"] == "value_error":
        return f"{key}: {first['ctx']['error']}"
    return f"{key}={first['input']!r}: {first['msg'][0].lower()}{first['msg'][1:]}"
