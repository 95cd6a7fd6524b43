"""What the readers share: the base of the models that check a file's shape, and reading its times."""

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Any, TypeVar
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, FailFast, TypeAdapter, model_validator

T = TypeVar("T")
Many = Annotated[list[T], FailFast()]  # a million faults would take more memory than the file


class Shape(BaseModel):
    """Exporters differ on whether an id is a number, and on whether a missing value is null or left out."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        return {name: value for name, value in given.items() if value is not None} if isinstance(given, dict) else given


def one_by_one(shape: type[T], items: list[Any]) -> Iterator[T]:
    """Each item checked in turn and taken out of the list, so that a large file is never in memory twice."""
    numbered: TypeAdapter[dict[int, T]] = TypeAdapter(dict[int, shape])  # type: ignore[valid-type]
    for place in range(len(items)):
        item, items[place] = items[place], None
        yield numbered.validate_python({place: item})[place]  # a fault then names its place


def unix_time(stamp: float) -> float:
    """Seconds, from seconds or milliseconds."""
    return stamp / 1000 if stamp > 1e11 else stamp


def seconds(moment: datetime | None, zone: ZoneInfo) -> float:
    """Unix time, reading a time that names no zone as the chat's."""
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp() if moment else 0
