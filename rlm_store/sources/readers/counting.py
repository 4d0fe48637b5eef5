"""The numbers of a list, in the style that the document shows: clauses are cited by them."""

_ROMAN = tuple(
    zip(
        (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1),
        ("m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i"),
        strict=True,
    )
)


def numeral(number: int, style: str, *, repeats_letters: bool = False) -> str:
    """`style` is how 1 is written: "1", "01", "a", "A", "i" or "I". After "z", Office has "aa", "bb"."""
    if style not in ("a", "A", "i", "I") or not 0 < number < 4000:
        return f"{number:02}" if style == "01" else str(number)
    text = ""
    if style in "iI":
        for value, letters in _ROMAN:
            times, number = divmod(number, value)
            text += letters * times
    elif repeats_letters:
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    else:
        while number:
            number, place = divmod(number - 1, 26)
            text = chr(ord("a") + place) + text
    return text.upper() if style.isupper() else text
