"""Whole queries, beside `rlms`, the paper's own library.

Each figure is a whole process, the median of three, against a scripted model on loopback that answers at once
with one script. So it times the engines and says nothing of any model. The log is the Loghub samples
repeated, with one rare line at the end. `rlms` gets the quickest plain Python that we found for each
job, and both must give the same answer.
"""

from collections.abc import Iterator

from benchmarks.common import Row, log_of, show
from benchmarks.rlms_peer import check_agreement, ours, theirs

NEEDLE = (
    'final_answer(ctx_grep("(?i)disk quota exceeded"));',
    'import re\nat = re.search("(?i)disk quota exceeded", context).start()\n'
    'result = context[context.rfind("\\n", 0, at) + 1 : context.find("\\n", at)]',
)
ADDRESS = r"Failed password for .* from (\d+\.\d+\.\d+\.\d+)"
TOP_ADDRESS = (
    f'final_answer(top(count_by(ctx_extract("{ADDRESS}")), 1)[0].key);',
    "import re, collections\n"
    f'result = collections.Counter(re.findall(r"{ADDRESS}", context)).most_common(1)[0][0]',
)
JOBS = (
    ("a case-insensitive needle in 256 MB", NEEDLE, 256 << 20, 4),
    ("the top address among failed logins in 256 MB", TOP_ADDRESS, 256 << 20, 2),
    ("a case-insensitive needle in 200 KB", NEEDLE, 200_000, 1.3),
)


def measure() -> Iterator[Row]:
    for work, (script, code), size, target in JOBS:
        peer, mine = theirs(code, log_of(size)), ours(script, log_of(size))
        check_agreement(work, mine, peer)
        ratio = peer.seconds / mine.seconds
        yield Row(
            f"`rlm query`, {work}",
            f"{mine.seconds:.2f} s, {mine.megabytes:.0f} MB ({ratio:.1f}× faster)",
            f"rlms: {peer.seconds:.2f} s, {peer.megabytes:.0f} MB",
            f"{target}× faster",
            ratio >= target,
        )


if __name__ == "__main__":
    show(measure())
