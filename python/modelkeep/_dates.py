"""A time or datetime as ISO 8601 text, or as a record of that text and what it leaves out."""

from contextlib import suppress
from datetime import datetime, time, timezone
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError


def write_moment(moment: time | datetime) -> str | dict[str, Any]:
    extras: dict[str, Any] = {"fold": 1} if moment.fold else {}
    zone = moment.tzinfo
    if type(zone) is ZoneInfo and zone.key is not None:
        extras["zone"] = zone.key
    elif type(zone) is timezone:
        if zone.tzname(None) != timezone(zone.utcoffset(None)).tzname(None):
            extras["name"] = zone.tzname(None)
    elif zone is not None:
        raise ValueError(
            f"cannot save a time whose zone is a {type(zone).__qualname__}; "
            "convert it to a datetime.timezone or a named zoneinfo.ZoneInfo"
        )
    return {"iso": moment.isoformat(), **extras} if extras else moment.isoformat()


def read_moment(kind: type[time] | type[datetime], stored: str | dict[str, Any]) -> time | datetime:
    if isinstance(stored, str):
        return kind.fromisoformat(stored)
    moment = kind.fromisoformat(stored["iso"]).replace(fold=stored.get("fold", 0))
    offset = moment.utcoffset()
    if "name" in stored and offset is not None:
        return moment.replace(tzinfo=timezone(offset, stored["name"]))
    if "zone" in stored:
        # Where the zone is unknown or its rules have changed, the stored offset gives the right instant.
        with suppress(ZoneInfoNotFoundError, OSError):
            zoned = moment.replace(tzinfo=ZoneInfo(stored["zone"]))
            if zoned.utcoffset() == offset:
                return zoned
    return moment
