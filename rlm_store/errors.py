from rlm_store.sources import InputError


class StoreError(InputError):
    """The store cannot do what was asked. The message gives the cause and the remedy."""


class EmbeddingError(StoreError):
    """Vectors could not be made. Whatever was stored is still found by keyword."""

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"{cause.rstrip('.')}. "
            "To do without vectors, ingest with --no-embed and search with --mode keyword."
        )
