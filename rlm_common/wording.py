"""Numbers and long texts, put briefly."""

from rlm_common.masking import slice_outside_secrets


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def byte_size(count: int) -> str:
    for unit, size in (("GB", 10**9), ("MB", 10**6), ("KB", 10**3)):
        if count >= size:
            return f"{count / size:.1f} {unit}"
    return plural(count, "byte")


def dollars(cost: float) -> str:
    return f"${cost:.2f}" if cost >= 1 else f"${cost:.4f}"


def clip(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    kept = slice_outside_secrets(text, 0, length)
    return f"{kept}… [{len(text) - len(kept):,} more characters]"
