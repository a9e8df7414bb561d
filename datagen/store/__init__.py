"""Data sets on disk: a manifest and Parquet shards."""
