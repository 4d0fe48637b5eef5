"""Encodings, line ends, colour codes and damage."""

import random

import pytest

from rlm_store.sources import InputError, ReadOptions, content, find_sources, text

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
        read.repaired = [entry.reason for entry in found.repaired]
        return document.text

    return read


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        *((FRENCH, name) for name in ("utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-be", "utf-32")),
        ("吾輩は猫である。名前はまだ無い。\nどこで生れたかとんと見当がつかぬ。\n", "shift_jis"),
        ("Все счастливые семьи похожи друг на друга,\nкаждая несчастлива по-своему.\n", "cp1251"),
    ],
)
def test_saved_forms_read_the_same(read, monkeypatch, words, encoding, line_end):
    monkeypatch.setattr(content, "BLOCK_BYTES", 52)
    assert read(words.replace("\n", line_end).encode(encoding)) == words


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


@pytest.mark.parametrize(
    ("line", "encoding"),
    [
        ("Łukasz", "cp1250"),
        ("Dvořák", "cp1250"),
        ("田中", "shift_jis"),
        ("naïve", "cp1252"),
        ("Åsa", "cp1252"),
    ],
)
def test_a_few_letters_are_read_right_or_called_a_guess(read, line, encoding):
    assert read(f"name\n{line}\n".encode(encoding)) == f"name\n{line}\n" or read.repaired


def test_plenty_of_letters_need_no_caveat(read):
    assert (read(FRENCH.encode("cp1252")), read.repaired) == (FRENCH, [])


@pytest.mark.parametrize("damage", [b"\xff", b"\x81", b"\xc3", b"\xe2\x82"])
@pytest.mark.parametrize("line", [b"bad %b byte\n", b"pass%bord\n", "日本語の%bログ\n".encode()])
@pytest.mark.parametrize("first", [True, False])
def test_a_stray_byte_costs_only_itself(read, monkeypatch, damage, line, first):
    monkeypatch.setattr(content, "BLOCK_BYTES", 1000)
    ends = [line % damage, "Zoë 中\n".encode()]
    data = ASCII_LOG[:5400].encode().join(ends if first else ends[::-1])
    result = read(data)
    assert ASCII_LOG[:5400] in result and "Zoë 中\n" in result
    assert len(result) - len(data.decode(errors="ignore")) in (1, len(damage))
    assert read.repaired


def test_damage_anywhere_spares_the_other_lines_and_is_told(read):
    rng = random.Random(5)
    for _ in range(200):
        original = rng.choice([FRENCH, "plain one\nplain two\n", "naïve\nZoë\n", "日本語のログ\n次の行\n"])
        lines = [line.encode() for line in original.splitlines()]
        hurt = rng.randrange(2)
        at = rng.randrange(len(lines[hurt]))
        lines[hurt] = lines[hurt][:at] + bytes([rng.choice([0, *range(128, 256)])]) + lines[hurt][at:]
        assert read(b"\n".join(lines)).split("\n")[1 - hurt] == original.splitlines()[1 - hurt]
        assert read.repaired


@pytest.mark.parametrize("counts", [(50, 50), (1, 999), (999, 1)])
@pytest.mark.parametrize("order", [1, -1])
def test_utf8_with_windows_1252_lines_is_read(read, monkeypatch, counts, order):
    monkeypatch.setattr(content, "BLOCK_BYTES", 4096)
    line = "login José Müller\n"
    parts = [line.encode() * counts[0], line.encode("cp1252") * counts[1]]
    assert read(b"".join(parts[::order])) == line * sum(counts)
    assert read.repaired == ["in a guessed encoding"]


RUSSIAN = "Все счастливые семьи похожи друг на друга\r\n"
LINE = "2026-03-02 ERROR disk full\r\n"


@pytest.mark.parametrize(
    "parts",
    [
        [(LINE * 3, "ascii"), (LINE * 3, "utf-16-le")],
        [(LINE * 900, "ascii"), (LINE, "utf-16")],
        [(LINE, "ascii"), (LINE * 900, "utf-16-le")],
        [(LINE + "x", "ascii"), (LINE * 900, "utf-16-le")],
        [(LINE * 900, "utf-16"), (LINE, "ascii")],
        [(LINE * 3, "utf-16"), ("last line\n", "ascii")],
        [(RUSSIAN * 900, "cp1251"), (RUSSIAN, "utf-8")],
        [(RUSSIAN * 900, "utf-8"), (RUSSIAN, "cp1251")],
    ],
)
def test_other_mixtures_are_refused_by_name(read, monkeypatch, parts):
    monkeypatch.setattr(content, "BLOCK_BYTES", 8192)
    with pytest.raises(InputError, match=r"file\.txt mixes .* `encoding`"):
        read(b"".join(words.encode(encoding) for words, encoding in parts))


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"start\n10%\r50%\r100%\nend\n", "start\n10%\r50%\r100%\nend\n"),
        (b"10%\r" * 40 + b"done\nend", "10%\r" * 40 + "done\nend"),
        (b"a\r\r\nb\r\nc\r", "a\nb\nc"),
        (b"old\rMac\r", "old\nMac\n"),
    ],
)
def test_a_lone_cr_ends_a_line_only_where_there_is_no_lf(read, monkeypatch, data, expected):
    monkeypatch.setattr(content, "BLOCK_BYTES", 16)
    assert read(data) == text.clean_text(data.decode()) == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("block_bytes", [16, 1000])
def test_concatenated_files_lose_every_byte_order_mark(read, monkeypatch, encoding, line_end, block_bytes):
    monkeypatch.setattr(content, "BLOCK_BYTES", block_bytes)
    files = ["", f"ERROR a{line_end}", "", f"ERROR b{line_end}", "ERROR c\ufeffd"]
    expected = "ERROR a\nERROR b\nERROR c\ufeffd"
    assert read(b"".join(file.encode(encoding) for file in files)) == expected
    assert text.clean_text("\ufeff".join(files)) == expected


def test_colour_codes_are_removed(read):
    coloured = "\x1b[1;31mERROR\x1b(B\x1b[m \x1b[38:5:2mdb\x1b[0m\x1b[K\r\n\x1b]8;;http://a\x1b\\link\x1b]0;title\a\n"
    assert read(coloured.encode()) == read(coloured.encode("utf-16")) == "ERROR db\nlink\n"
    assert read.repaired == []


@pytest.mark.parametrize("zeros", [1, 600, 3 << 20])
def test_zero_padding_is_dropped(read, monkeypatch, zeros):
    monkeypatch.setattr(text, "MAX_LINE_BYTES", 2 << 20)
    for form in ("one\n{}two\n", "{}one\ntwo\n", "one\ntwo\n{}"):
        assert read(form.format("\0" * zeros).encode()) == "one\ntwo\n"
        assert read.repaired == ["with zero bytes"]
    assert read(b"cut sho" + bytes(zeros) + b"next\n") == "cut sho\ufffdnext\n"


def test_a_piece_that_is_read_in_place_is_where_it_says(tmp_path, monkeypatch):
    monkeypatch.setattr(content, "BLOCK_BYTES", 16)
    rng, in_place = random.Random(3), 0
    bits = [b"a line\n"] * 9 + [b"crlf\r\n", b"a\rb", b"\x1b[0m", bytes(40), "é".encode(), b"\r"]
    for _ in range(200):
        data = rng.choice([b"", b"\xef\xbb\xbf"]) + b"".join(rng.choices(bits, k=12))
        (tmp_path / "a").write_bytes(data)
        with open(tmp_path / "a", "rb") as file:
            pieces = list(find_sources([tmp_path / "a"]).sources[0].pieces(file.fileno()))
        for piece in pieces:
            assert piece.newlines == piece.text.count(b"\n") and b"\r\n" not in piece.text
            if piece.raw:
                in_place += 1
                assert data.startswith(piece.raw, piece.position)
                assert piece.raw.replace(b"\r", b"") == piece.text
    assert in_place > 200


def test_the_encoding_option(read):
    assert read("Größe\n".encode("cp850"), encoding="cp850") == "Größe\n"
    assert read(b"a\xe9b\n", encoding="UTF8") == "a\ufffdb\n"
    with pytest.raises(InputError, match=r"file\.txt is not ascii.*`encoding`"):
        read(b"a\xe9b\n", encoding="ascii")
    for unknown in ("klingon", "base64", ""):
        with pytest.raises(InputError, match="unknown `encoding`"):
            read(b"a", encoding=unknown)


def test_noise_is_refused(read):
    with pytest.raises(InputError, match="not text"):
        read(b"\x89PNG\r\n\x1a\n\0\0" + random.Random(1).randbytes(5000))


def test_an_endless_line_is_refused(read, monkeypatch):
    monkeypatch.setattr(text, "MAX_LINE_BYTES", 1 << 20)
    with pytest.raises(InputError, match="a line of over 1 MB"):
        read(b"x" * (3 << 20))


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Dvořák Jiří", "cp1250"), ("Şükrü Yılmaz", "cp1254"), ("王小明", "gbk"), ("è già là", "cp1252")],
)
def test_names_in_an_english_log(read, name, encoding):
    log = "".join(f"09:00:{n} INFO session opened for user {name} from the office\n" for n in range(60))
    assert read(log.encode(encoding)) == log
