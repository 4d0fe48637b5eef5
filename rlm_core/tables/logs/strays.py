"""Finds the records among the lines that have none of their file's layouts, such as another logger's."""

import re
from collections.abc import Iterable, Iterator, Sequence

from rlm_core.tables.logs import heads
from rlm_core.tables.logs.dialects import SERVICE
from rlm_core.tables.logs.heads import OPENING_LEVEL, UNSTAMPED, Head, Layout

# Only for speed: most lines of a stack trace fail this at once.
_MAY_BE_STRAY = re.compile(
    rb" ?(?:\[|[A-Z]{3}|level=|lvl=)|\S++ ++\||(?:\D*+\d++){0,20}?\D*+(?:\d++:\d|\d{6})"
)
_SERVICE = re.compile(b"^" + SERVICE)
_DATA = re.compile(rb"\{|[| ]*+\d++ *+[|,;\t]")
_MESSAGE = re.compile(rb"\s*+[^=]")
# Levels as only loggers write them: `[ERROR]`, `level=error`, `ERROR:app:`, and uvicorn's ten columns.
_BY_LOGGER = re.compile(rb" ?(?:\[|level=|lvl=|[A-Z]++:[^\s:]++:)|[A-Z]++: ++(?<=^.{10})")


class Strays:
    """A line begins a record if it has both a stamp and a level, or opens with a level.

    But stack traces and dumps have lines such as `FATAL: no access` too. So a bare level begins no record
    in the body of a stamped one: below its later lines, or below a first line that ends in a colon.
    What such a colon announces may also be an object or numbered rows, which begin none either.
    """

    def __init__(self) -> None:
        self.layouts: set[Layout] = set()
        self.unstamped = self.passed_over = 0
        """How many lines with a level and no stamp began a record, and how many did not."""
        self._is_stamped = self._in_body = self._is_announced = False

    def find(
        self, block: bytes, lines: Sequence[bytes], kinds: Sequence[int], unread: Iterable[int]
    ) -> Iterator[tuple[int, Head]]:
        """The lines between those `unread` are indented, or have a kind and so begin a record already."""
        following = 0
        for index in unread:
            if index > following:
                self._skip(kinds[following:index], lines[index - 1])
            line, following = lines[index], index + 1
            if _MAY_BE_STRAY.match(line) and (head := self._head(line)):
                self._begin(line, is_stamped=bool(head["stamp"]))
                yield index, head
            elif line:
                self._in_body = self._is_stamped
        if following < len(kinds):
            self._skip(kinds[following:], block[block.rfind(b"\n", 0, -1) + 1 :])

    def _skip(self, kinds: Sequence[int], last_line: bytes) -> None:
        if kinds[-1]:
            self._begin(last_line, is_stamped=True)
        else:
            self._is_stamped = self._in_body = self._is_stamped or any(kinds)
            self._is_announced = False

    def _begin(self, line: bytes, *, is_stamped: bool) -> None:
        self._is_stamped, self._in_body = is_stamped, is_stamped and line.rstrip().endswith(b":")
        self._is_announced = self._in_body

    def _head(self, line: bytes) -> Head | None:
        if self._is_announced and _DATA.match(line):
            return None
        line = line if OPENING_LEVEL.match(line) else _SERVICE.sub(b"", line)
        for layout in heads.layouts_of(line) if heads.may_have_stamp(line) else ():
            if (head := layout.head(line)) and not heads.may_follow_message(head) and heads.has_level(head):
                self.layouts.add(layout)
                return head
        if not ((level := OPENING_LEVEL.match(line)) and _MESSAGE.match(line, level.end())):
            return None
        if self._in_body and not _BY_LOGGER.match(line):
            self.passed_over += 1
            return None
        self.unstamped += 1
        return UNSTAMPED.head(line)
