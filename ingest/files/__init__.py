"""Reading files of posts, whatever made them."""

from ingest.files.options import Batch, ReadOptions
from ingest.files.reading import files_in, read_posts

__all__ = ["Batch", "ReadOptions", "files_in", "read_posts"]
