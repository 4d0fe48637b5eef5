import pytest

from rlm_core.context import Context
from rlm_core.tables import Catalog
from rlm_core.tables.database import Database, Terms
from rlm_core.tables.worker import Worker


class Tables:
    """Files, and SQL over them. All the tests share a worker, as a run's children do."""

    def __init__(self, context, worker):
        self.catalog = Catalog(context)
        self.database = Database(self.catalog, worker)
        self.notes = []

    def rows(self, query):
        result = self.database.query(query, {}, Terms(is_script=True))
        self.notes = [note.message for note in result.notes]
        return list(result.records())

    def column(self, query):
        return [next(iter(row.values())) for row in self.rows(query)]


@pytest.fixture(scope="session")
def worker():
    shared = Worker()
    yield shared
    shared.close()


@pytest.fixture
def tables(worker, tmp_path):
    """Opens a text, or files given by name in the folder `shop`, with any that are there already."""
    opened = []

    def open_tables(files):
        if isinstance(files, str):
            context = Context.from_text(files)
        else:
            for name, content in files.items():
                (path := tmp_path / "shop" / name).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.encode() if isinstance(content, str) else content)
            context = Context.open([tmp_path / "shop"])
        opened.append(Tables(context, worker))
        return opened[-1]

    yield open_tables
    for each in opened:
        each.database.close()
        each.catalog.context.close()
