"""The verdict of `uv lock --check`, reached without uv and without an index."""
