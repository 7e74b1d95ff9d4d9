"""The base of every setting and stored description."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """Immutable, checked on creation, and convertible to and from JSON. Unknown keys are refused."""

    # A column may be called 2020. Schemas are built on first use, which keeps start-up short.
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )
