"""Encodings, line ends, damage and compression."""

import gzip
import random

import pytest

from rlm_store.sources import InputError, ReadOptions, find_sources, source, text

ASCII_LOG = "Dec 10 06:55:46 sshd[24200]: Failed password for root\n" * 50_000
FRENCH = "Le café était fermé, à côté de l’hôtel.\nIl a coûté 5 € – très cher.\n"


@pytest.fixture
def read(tmp_path):
    def read(data, name="file.txt", **options):
        (tmp_path / name).write_bytes(data)
        [found] = find_sources([tmp_path / name], ReadOptions(**options)).sources
        document, blocks = found.read(), list(found.blocks())
        assert b"".join(blocks).decode() == document.text
        assert all(block.endswith(b"\n") for block in blocks[:-1])
        return document.text

    return read


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        *((FRENCH, name) for name in ("utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-be", "utf-32")),
        ("吾輩は猫である。名前はまだ無い。\nどこで生れたかとんと見当がつかぬ。\n", "shift_jis"),
        ("Все счастливые семьи похожи друг на друга,\nкаждая несчастлива по-своему.\n", "cp1251"),
    ],
)
def test_saved_forms_read_the_same(read, monkeypatch, content, encoding, line_end):
    monkeypatch.setattr(source, "BLOCK_BYTES", 52)
    assert read(content.replace("\n", line_end).encode(encoding)) == content


@pytest.mark.parametrize(
    "late", ["user José logged in\n", "Müller;Köln\n", "5 € paid\n", "it’s “fine”\n", "21°C\n"]
)
def test_windows_1252_after_megabytes_of_ascii(read, late):
    assert read((ASCII_LOG + late).encode("cp1252")).endswith("root\n" + late)


@pytest.mark.parametrize(
    "row", ["Tea,£3.50", "£,1", "1,£5m\n2,£10k", "Sales (£m),4", "é", "€", "José,3 €", "Müller,£3"]
)
def test_a_short_csv_in_windows_1252(read, row):
    assert read(f"a,b\r\n{row}\r\n".encode("cp1252"), "prices.csv") == f"a,b\n{row}\n"


@pytest.mark.parametrize("name", ["Łukasz", "MICHAŁ"])
def test_a_polish_letter_is_no_pound_sign(read, name):
    try:
        assert read(f"name\n{name}\n".encode("cp1250")) == f"name\n{name}\n"
    except InputError as error:
        assert "--encoding" in str(error)


@pytest.mark.parametrize("damage", [b"\xff", b"\xfe", b"\xc3", b"\xe2", b"\x81", b"\xd0"])
@pytest.mark.parametrize("line", [b"bad %b byte\n", b"pass%bord\n"])
def test_one_damaged_byte_in_ascii_does_not_become_a_letter(read, line, damage):
    with pytest.raises(InputError, match="--encoding utf-8"):
        read(b"all is well\n" + line % damage)


@pytest.mark.parametrize("word", ["naïve", "crêpe", "Åsa"])
def test_a_single_ambiguous_letter_is_right_or_refused(read, word):
    line = f"We went to see {word} and it was a fine day for all of us.\n"
    try:
        assert read(line.encode("cp1252")) == line
    except InputError as error:
        assert "--encoding (perhaps cp1252" in str(error)


@pytest.mark.parametrize("damage", [b"\xff", b"\x81", b"\xc3", b"\xe2\x82"])
@pytest.mark.parametrize("first", [True, False])
def test_a_damaged_byte_costs_one_character(read, damage, first):
    damaged, accented = b"bad " + damage + b" byte\n", "Zoë 中\n".encode()
    data = ASCII_LOG.encode().join([damaged, accented] if first else [accented, damaged])
    assert read(data) == data.decode(errors="replace")


def test_damage_anywhere_is_never_garbled(read):
    rng = random.Random(5)
    for _ in range(200):
        original = rng.choice([FRENCH, "plain one\nplain two\n", "naïve\n", "日本語のログ\n"]) + "the end\n"
        data = bytearray(original.encode())
        data[rng.randrange(len(data) - 9)] = rng.choice([0, *range(128, 256)])
        try:
            result = read(bytes(data))
        except InputError as error:
            assert "--encoding" in str(error)
            continue
        # With no whole accented letter left, the stray byte may as well be one of Windows-1252.
        if data.decode(errors="ignore").isascii() and result == data.decode("cp1252", "replace"):
            continue
        assert result == data.decode(errors="replace")


def test_the_encoding_option(read):
    assert read("Größe\n".encode("cp850"), encoding="cp850") == "Größe\n"
    assert read(b"a\xe9b\n", encoding="UTF8") == "a\ufffdb\n"
    with pytest.raises(InputError, match=r"file\.txt is not ascii.*--encoding"):
        read(b"a\xe9b\n", encoding="ascii")
    for unknown in ("klingon", "base64", ""):
        with pytest.raises(InputError, match="unknown --encoding"):
            read(b"a", encoding=unknown)


def test_a_named_file_is_read_despite_zero_bytes_but_not_if_it_is_noise(read):
    assert read(b"before\n" + b"\0" * 500 + b"after\n").endswith("\0after\n")
    with pytest.raises(InputError, match="not text"):
        read(b"\x89PNG\r\n\x1a\n\0\0" + random.Random(1).randbytes(5000))


def test_gzip(read, monkeypatch):
    packed = gzip.compress(FRENCH.replace("\n", "\r\n").encode("cp1252"))
    assert read(packed + packed, "rotated.log.1") == FRENCH * 2
    with pytest.raises(InputError, match=r"cut\.gz is a damaged gzip"):
        read(packed[:-12], "cut.gz")
    monkeypatch.setattr(source, "FREE_EXPANSION_BYTES", 1 << 20)
    with pytest.raises(InputError, match="expands over"):
        read(gzip.compress(b"\n" * (8 << 20)), "bomb.gz")


def test_an_endless_line_is_refused(read, monkeypatch):
    monkeypatch.setattr(text, "MAX_LINE_BYTES", 1 << 20)
    with pytest.raises(InputError, match="a line of over 1 MB"):
        read(b"x" * (3 << 20))
