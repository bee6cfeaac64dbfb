"""The largest input that is accepted. Each limit is well above any published likelihood."""

from heplimits.errors import InputError

MOST_BYTES = 500_000_000
"""Of one JSON file, after decompression."""
MOST_VALUES = 40_000_000
MOST_CONTAINERS = 10_000_000
"""Lists and objects in one file. Once parsed, these can take 60 times the room of their text."""
MOST_ARCHIVE_BYTES = 2_000_000_000
"""Of all the files in an archive, after decompression."""
MOST_ARCHIVE_FILES = 10_000
MOST_OPERATIONS = 100_000
"""In one patch."""
MOST_COPIED_BYTES = 10_000_000
"""By the operations of one patch, each of which could double the workspace."""
MOST_LEVELS = 32
"""Of the path of a patch's operation. The schema of a workspace allows nine."""
MOST_BINS = 100_000
MOST_PARAMETERS = 200_000
MOST_ENTRIES = 30_000_000
"""Of any one table: bins by modifiers, or bins or parameters by shared parameters."""
LARGEST_NUMBER = 1e100
"""Squares and products of numbers below this do not overflow."""


def check_size(size: int, limit: int, what: str) -> None:
    """Refuse a ``size`` past its ``limit``; ``what`` names the things counted."""
    if size > limit:
        raise InputError(f"too many {what}: the limit is {limit:,}")
