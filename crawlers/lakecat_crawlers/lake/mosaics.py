"""Finds the boxes that lie side by side, as the tiles of a mosaic do."""

from collections.abc import Sequence

from lakecat_crawlers.records import Box

# The points of neighbouring tiles stop just short of each other, and tiles of pixels may share a margin.
_WIDEST_GAP, _MOST_OVERLAP = 0.02, 0.5


def neighbours(boxes: Sequence[Box]) -> list[tuple[int, int]] | None:
    """The places of the pairs that touch. None if two cover the same ground."""
    pairs: list[tuple[int, int]] = []
    within_reach: list[int] = []
    for at in sorted(range(len(boxes)), key=boxes.__getitem__):
        box = boxes[at]
        within_reach = [other for other in within_reach if box.west - boxes[other].east <= _gap(boxes[other])]
        for other in within_reach:
            beside = boxes[other]
            width = min(box.east, beside.east) - box.west
            height = min(box.north, beside.north) - max(box.south, beside.south)
            if min(width, height) > 0 and width * height > _MOST_OVERLAP * min(_area(box), _area(beside)):
                return None
            if min(width, height) >= -min(_gap(box), _gap(beside)):
                pairs.append((at, other))
        within_reach.append(at)
    return pairs


def joined(sets: Sequence[Sequence[Box]]) -> list[list[int]] | None:
    """The places of the sets, in groups that hang together. None if two boxes cover the same ground."""
    owners = [at for at, boxes in enumerate(sets) for _ in boxes]
    if (pairs := neighbours([box for boxes in sets for box in boxes])) is None:
        return None
    groups = {at: [at] for at in range(len(sets))}
    for one, other in pairs:
        smaller, larger = sorted((groups[owners[one]], groups[owners[other]]), key=len)
        if smaller is not larger:
            larger += smaller
            groups.update(dict.fromkeys(smaller, larger))
    return [sorted(group) for at, group in groups.items() if at == group[0]]


def _gap(box: Box) -> float:
    return _WIDEST_GAP * max(box.east - box.west, box.north - box.south)


def _area(box: Box) -> float:
    return (box.east - box.west) * (box.north - box.south)
