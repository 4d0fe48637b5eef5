import subprocess
import sys
import zlib

import numpy as np

MODES = ("keyword", "vector", "hybrid")


class WordEmbedder:
    """A text's vector is the sum of a random one for each word. It records what it was given."""

    def __init__(self, name="words", dimensions=32):
        self.name, self.dimensions, self.seen = name, dimensions, []

    def embed(self, texts):
        self.seen += texts
        return [sum(map(self._word, text.lower().split() or [""])) for text in texts]

    def _word(self, word):
        return np.random.default_rng(zlib.crc32(word.encode())).normal(size=self.dimensions)


def found(store, query, mode="keyword", k=10, **options):
    return [hit.doc_id for hit in store.search(query, k, mode, **options)]


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def command(*arguments):
    return [sys.executable, "-m", "rlm_cli", *map(str, arguments)]


def rlm(*arguments, **options):
    done = subprocess.run(command(*arguments), capture_output=True, encoding="utf-8", **options)
    assert "Traceback" not in done.stderr
    assert "internal error" not in done.stderr
    return done


def mailbox(*subjects):
    return "".join(
        f"From ann@example.com Mon Jan  4 09:00:00 2027\nFrom: ann@example.com\nSubject: {subject}\n\n"
        f"About {subject}.\n\n"
        for subject in subjects
    ).encode()
