"""What a PDF may cost. Pages can share their content, so a small file can hold work without end."""

import time

from rlm_store.sources.readers.limits import SECONDS_A_MEGABYTE, STEP_SECONDS, TIMER, OverLimit

MAX_PAGES = 50_000
_FREE_CHARACTERS, _CHARACTERS_A_BYTE = 300_000, 40
_FREE_SCANS, _BYTES_A_SCAN = 20, 500
_OCR_SECONDS = 300


class Budget:
    def __init__(self, size: int, pages: int) -> None:
        if pages > MAX_PAGES:
            raise OverLimit(f"has over {MAX_PAGES:,} pages")
        self._size, self._pages = size, pages
        self._pages_read = self._characters = self._scans = 0
        self._deadline = time.process_time() + STEP_SECONDS + SECONDS_A_MEGABYTE * size / 1e6 + pages / 20

    def start_page(self) -> None:
        TIMER.allow(max(0.01, min(STEP_SECONDS + self._size / 1e6, self._deadline - time.process_time())))

    def count_text(self, characters: int) -> None:
        self._pages_read += 1
        self._characters += characters
        expected = self._characters / self._pages_read * self._pages
        if self._characters > _FREE_CHARACTERS and expected > _CHARACTERS_A_BYTE * self._size:
            raise OverLimit("draws far more text than a real PDF of its size")

    def start_ocr(self) -> None:
        self._scans += 1
        if self._scans > _FREE_SCANS + self._size / _BYTES_A_SCAN:
            raise OverLimit("has far more scanned pages than a real PDF of its size")
        self._deadline += _OCR_SECONDS
        TIMER.allow(_OCR_SECONDS)

    def start_stitching(self) -> None:
        TIMER.allow(STEP_SECONDS + self._characters / 50_000 + self._pages / 100)
