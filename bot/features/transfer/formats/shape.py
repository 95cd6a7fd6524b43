"""What the readers share: the base of the models that check a file's shape, and reading its times."""

from datetime import datetime
from typing import Annotated, Any, TypeVar
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, FailFast, model_validator

T = TypeVar("T")
Many = Annotated[list[T], FailFast()]  # a million faults would take more memory than the file


class Shape(BaseModel):
    """Exporters differ on whether an id is a number, and on whether a missing value is null or left out."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        return {name: value for name, value in given.items() if value is not None} if isinstance(given, dict) else given


def unix_time(stamp: float) -> float:
    """Seconds, from seconds or milliseconds."""
    return stamp / 1000 if stamp > 1e11 else stamp


def seconds(moment: datetime | None, zone: ZoneInfo) -> float:
    """Unix time, reading a time that names no zone as the chat's."""
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp() if moment else 0
