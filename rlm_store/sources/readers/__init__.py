"""Readers of documents. Each turns a file's bytes into blocks, which `writing` sets out as Markdown."""
