import pytest

from rlm_store import EmbeddingError, LocalEmbedder, Store
from rlm_store.search import scope
from tests.store.support import WordEmbedder


@pytest.fixture
def embedder():
    return WordEmbedder()


@pytest.fixture
def store(tmp_path, embedder):
    with Store.open(tmp_path / "kb.db", embedder=embedder) as opened:
        yield opened


@pytest.fixture
def large(monkeypatch):
    """Send even a few chunks through the keyword index and the graph."""
    monkeypatch.setattr(scope, "FEW_CHUNKS", 0)
    monkeypatch.setattr(scope, "FEW_VECTORS", 0)


@pytest.fixture(params=["small", "large"])
def either_size(request):
    if request.param == "large":
        request.getfixturevalue("large")


@pytest.fixture(scope="session")
def local_model():
    try:
        LocalEmbedder().embed(["ready"])
    except EmbeddingError as error:
        pytest.skip(str(error))
