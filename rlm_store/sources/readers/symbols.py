"""Wingdings and Symbol put their own signs at the codes of letters, or 0xF000 above those."""

_SYMBOLS = {
    "Wingdings": dict(zip("\xfe\xfd\x78\xa8\x6f\x71\x72\xfc\xfb\xe0\xe8", "☒☒☒☐☐☐☐✓✗→→", strict=True)),
    "Wingdings 2": dict(zip("RSTQ\xa3*PO", "☒☒☒☒☐☐✓✗", strict=True)),
    "Symbol": dict(
        zip(
            "abcdefghiklmnopqrstuwxyzDFGLPQSWXY-\xa3\xb3\xb1\xb4\xb8\xb9\xbb\xb0\xa5\xae\xac\xb7\xd6\xe5\xd2\xd3\xd4",
            "αβχδεφγηικλμνοπθρστυωξψζΔΦΓΛΠΘΣΩΞΨ−≤≥±×÷≠≈°∞→←•√∑®©™",
            strict=True,
        )
    ),
}


def in_font(text: str, font: str) -> str:
    if (signs := _SYMBOLS.get(font)) is None:
        return text
    codes = (chr(ord(char) - 0xF000) if "\uf020" <= char <= "\uf0ff" else char for char in text)
    return "".join(signs.get(code, code if font == "Symbol" or code.isspace() else "•") for code in codes)
