"""From inputs to stored documents. ingestion.py runs one ingest."""
