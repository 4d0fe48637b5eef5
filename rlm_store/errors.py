from rlm_common.errors import InputError
from rlm_common.option_names import with_option_names


class StoreError(InputError):
    """The store cannot do what was asked. The message gives the cause and the remedy."""


class EmbeddingError(StoreError):
    """Vectors could not be made. Whatever was stored is still found by keyword."""

    def __str__(self) -> str:
        advice = "To do without vectors, ingest with --no-embed and search with --mode keyword."
        return f"{super().__str__().rstrip('.')}. {with_option_names(advice)}"
