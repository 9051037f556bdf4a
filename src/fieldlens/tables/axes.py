"""Column names that hint at a coordinate."""

import re
from dataclasses import dataclass
from typing import Literal

Frame = Literal["degrees", "projected", "any"]

# How each axis is named, east before north. A word may be cut short, as lon, long and longitud are.
_AXES: dict[Frame, tuple[str, str]] = {
    "degrees": (
        r"lon|lng|long(?:itud\w*)?|längen?(?:grad)?|laenge|lengte(?:graad)?|经度|долгота",
        r"lat(?:itud\w*)?|breiten?(?:grad)?|breedte(?:graad)?|纬度|широта",
    ),
    "projected": (r"eastings?|rechtswert|ostwert", r"northings?|hochwert|nordwert"),
    "any": (r"x|e|east|xcoord\w*|coordx", r"y|n|north|ycoord\w*|coordy"),
}


@dataclass(frozen=True)
class Axis:
    frame: Frame
    is_north: bool
    rest: tuple[str, ...]  # the name's other words, which the two columns of a pair share
    is_compass: bool  # named for the east or the north, and not x or y


def axis_of(name: str) -> Axis | None:
    parts = re.findall(r"[^\W\d_]+|\d+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    for frame, patterns in _AXES.items():
        for is_north, pattern in enumerate(patterns):
            if own_words := [part for part in parts if re.fullmatch(pattern, part)]:
                # A unit such as (°N) is no part of what two names share.
                own = f"{pattern}|{_AXES['any'][is_north]}"
                rest = tuple(part for part in parts if not re.fullmatch(own, part))
                return Axis(frame, bool(is_north), rest, own_words[0][0] in "en")
    return None


def names_degrees(name: str) -> bool:
    return (axis := axis_of(name)) is not None and axis.frame == "degrees"
