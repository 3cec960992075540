"""Asks a format for the cover of a file that has no geometries, such as a raster."""

from collections.abc import Sequence

from lakecat_crawlers.formats.file_rows import data_file_at, file_set_at
from lakecat_crawlers.formats.inspection import why_unreadable
from lakecat_crawlers.formats.protocol import AnyFormat, Format
from lakecat_crawlers.records import Box, SourceError
from lakecat_crawlers.rows.reader import StoredDataset


def cover_of_file(stored: StoredDataset, data_format: AnyFormat) -> Sequence[Box]:
    """`stored` has just that file, if its format is grouped."""
    if type(data_format).cover is Format.cover:
        return ()
    try:
        if not data_format.traits.is_grouped:
            return data_format.cover(file_set_at(stored, stored.uri, data_format)) or ()
        return data_format.cover(data_file_at(stored, stored.files[0].path, data_format)) or ()
    except Exception as error:  # each format's library fails in ways of its own
        raise SourceError(why_unreadable(error)) from None
