"""The directory of Parquet files in which a sweep stores its finished batches."""
