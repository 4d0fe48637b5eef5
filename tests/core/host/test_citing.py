"""Where a citation is placed, and which places in an answer exist."""

import re
import time

import pytest

from rlm_core import Citation, Workspace, run_script
from rlm_core.context import Context
from rlm_core.host.places import missing_places
from rlm_providers import ScriptedProvider
from rlm_store import Store
from rlm_store.sources import Document
from tests.support import ask, model, rlm

NOTICE = "The notice period is 30 days."
TEXTS = {"a.txt": f"Contract A\n{NOTICE}\nend A\n", "b.txt": f"Contract B\nSigned in May.\n{NOTICE}\nend B\n"}
CITE = f'let p = cite("{NOTICE}"); `${{p.file}}:${{p.line}}`'


@pytest.fixture
def two(tmp_path):
    (folder := tmp_path / "two").mkdir()
    for name, text in TEXTS.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def places(result):
    return [citation.place for citation in result.citations]


@pytest.mark.parametrize(
    ("script", "status", "expected"),
    [
        ('let p = cite(ctx_find("notice", 9, #{path: "b.txt"})[0]); print(p.file, p.line);', 0, "b.txt 3\n"),
        ('let p = cite(ctx_read("b.txt", 3, 3)); print(p.file, p.line);', 0, "b.txt 3\n"),
        ('let h = ctx_find("May")[0]; print(ctx_lines(h.line, h.line));', 1, "ctx_read(path, 2, 2)"),
        ('print(ctx_grep("May", #{around: 1}));', 0, "B\nb.txt:2:Signed in May.\nb.txt-3-The notice"),
        ('print(ctx_count("days.\\nend"));', 1, "one line at a time"),
    ],
)  # fmt: skip
def test_through_the_command(two, script, status, expected):
    done = rlm("run", "-", "-f", two, stdin=script)
    assert bool(done.returncode) == bool(status)
    assert expected in (done.stderr if status else done.stdout)


@pytest.mark.parametrize(
    "read",
    [
        'ctx_read("b.txt")',
        'ctx_read("a.txt", 1, 1); ctx_read("a.txt", 3, 9); ctx_numbered("b.txt", 3)',
        'ctx_lines("b.txt")',
        "ctx_slice(60, 999)",
        'ctx_grep("notice", #{path: "b*"})',
        'ctx_grep("May", #{around: 1})',
        'ctx_find("end B", #{around: 1})',
        'ctx_extract("(\\d+) days", #{path: ["b.txt"]}); ctx_count("notice")',
        'search("signed May", 1)',
        'ctx_read("b.txt"); try { ctx_read("a.txt", -1, 5); } catch { }',
    ],
)
def test_a_repeated_quote_is_put_where_it_was_read(two, read):
    assert run_script(f"{read}; {CITE}", two).value == "b.txt:3"


def test_a_search_has_read_only_the_hits_that_it_gave(two):
    assert run_script(f'ctx_find("notice", 1); {CITE}', two).value == "a.txt:2"


@pytest.mark.parametrize(
    "read",
    ["", 'ctx_grep("notice");', 'ctx_read("b.txt"); ctx_read("a.txt");', 'ctx_read("b.txt"); ctx_lines();'],
)
def test_where_reading_does_not_settle_it_the_error_lists_the_places(two, read):
    assert "a.txt:2, b.txt:3. Say which you mean with cite(quote, path)" in run_script(read + CITE, two).error


def test_reading_in_an_earlier_turn_counts(two):
    provider = model('print(ctx_read("b.txt"));', f'cite("{NOTICE}"); final_answer("30 days");')
    assert places(ask(provider, two)) == ["b.txt:3"]


def test_reading_ahead_of_a_model_call_does_not_count(two):
    script = f"""
        let text = ctx_read("b.txt");
        for path in ["b.txt", "a.txt"] {{
            llm(ctx_read(path));
            if path == "b.txt" {{ cite("{NOTICE}"); }}
        }}
        final_answer(text);
    """
    assert places(ask(model(script, llm=lambda _: time.sleep(0.1) or "yes"), two)) == ["b.txt:3"]


def test_a_quote_that_is_wrapped_where_it_was_read_stays_there(two):
    (two / "b.txt").write_text("The notice\n  period is 30 days.", encoding="utf-8")
    assert run_script(f'ctx_read("b.txt"); {CITE}', two).value == "b.txt:1"


@pytest.mark.parametrize(
    "arguments",
    [
        f'"{NOTICE}", "b.txt"',
        '"30 days", "./b.txt"',
        'ctx_find("notice")[1]',
        '#{file: "b.txt", line: 3}',
        'ctx_grep("notice").lines()[1]',
        'ctx_grep("May", #{around: 1}).lines()[2]',
        'ctx_numbered("b.txt", 3, 3), "b.txt"',
    ],
)
def test_each_form_gives_its_place(two, arguments):
    assert run_script(f"cite({arguments})", two).value == '#{"file": "b.txt", "line": 3, "page": ()}'


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ('"Signed in May", "a.txt"', "is not in a.txt"),
        ('"b.txt:2:Signed in May.", "a.txt"', "is not in a.txt"),
        ('"Signed in May", "c.txt"', "no file of the context matches"),
        ('#{file: "b.txt", line: 5}', "has 4 lines"),
        ('#{file: "b.txt", line: 0}', "has 4 lines"),
        (f'#{{file: "b.txt", line: 2, text: "{NOTICE}"}}', "is not at b.txt:2"),
        ('#{text: "Signed"}', "takes a hit"),
        ('"end A Contract B"', "is not in the context"),
    ],
)
def test_false_evidence_is_refused(two, arguments, error):
    assert error in run_script(f"cite({arguments})", two).error


def test_a_quote_keeps_its_lines(two):
    (citation,) = ask(model('cite(ctx_read("b.txt", 1, 2) + "\\n"); final_answer(ctx_len());'), two).citations
    assert citation == Citation("Contract B\nSigned in May.", "b.txt", 1)


def test_a_line_that_repeats_in_one_file_is_cited_by_its_hit():
    log = "disk full\n" * 50
    assert (
        "context:5 and more. Say which you mean with cite(hit)" in run_script('cite("disk full")', log).error
    )
    assert run_script('cite(ctx_find("disk")[40]).line', log).value == "41"


def test_hits_and_citations_have_their_pages():
    report = Document("é first\nsecond\nthird\n", "report", pages=((0, 1), (9, 3)))
    script = """
        print(ctx_find("first|third").map(|h| [h.page, cite(h).page]));
        print([search("third")[0].page_numbers, ctx_files()[0].pages]);
        print(ctx_numbered("r.pdf"));
    """
    assert run_script(script, Workspace(Context.from_documents([("r.pdf", report)]))).output == [
        "[[1, 1], [3, 3]]",
        "[[1, 3], 3]",
        "[page 1]\n1:é first\n[page 3]\n2:second\n3:third",
    ]


def test_a_stored_document_outside_the_context_is_cited_where_it_was_read(tmp_path):
    with Store.open(tmp_path / "kb.db") as store:
        for name, text in TEXTS.items():
            store.add(name, text, embed=False)
        for script in (f'get_document("b.txt"); {CITE}', f'ctx_search("", "signed", 1); {CITE}'):
            assert run_script(script, store=store, doc_id="a.txt").value == "b.txt:3"
        for cited in ('search("signed", 1)[0]', '"Signed in May"', '"30 days", "b.txt"'):
            assert run_script(f"cite({cited}).file", store=store, doc_id="a.txt").value == "b.txt"


def test_a_masked_line_is_cited_and_stays_masked():
    log = "start\ndb=postgres://app:hunter2hunter2@db/shop failed\n"

    def respond(request):
        if request.turn.number == 1:
            return 'print(ctx_grep("db="));'
        seen = re.search("db=.*", request.messages[-1].content)[0]
        return f'cite("{seen}"); cite(ctx_find("db=")[0]); final_answer("the database");'

    (citation,) = ask(ScriptedProvider(respond), log).citations
    assert citation.line == 2
    assert re.fullmatch(r"db=postgres://app:\[secret:\w+\]@db/shop failed", citation.quote)


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ('[ctx_read("b.txt")]', ["b.txt:3"]),
        ("ctx_files().map(|f| ctx_read(f.path))", ["a.txt:2", "b.txt:3"]),
        ('[ctx_grep("notice").lines()[1]]', ["b.txt:3"]),
        ('ctx_find("notice").map(|h| h.text)', []),
    ],
)
def test_a_childs_citation_is_placed_in_the_text_that_it_was_given(two, texts, expected):
    provider = model(
        f'final_answer({texts}.map(|text| rlm_call("q", text)));', child=f'cite("{NOTICE}"); final_answer(1);'
    )
    assert ask(provider, two).citations == [Citation(NOTICE, *place_of(each)) for each in expected]


def test_a_time_at_the_start_of_a_childs_line_is_not_a_line_number():
    provider = model(
        'final_answer(rlm_call("q", ctx_lines(3, 3)));', child="cite(ctx_lines()[0]); final_answer(1);"
    )
    assert places(ask(provider, "start\n1:00:00 backup\n2:00:00 backup\n")) == ["context:3"]


def place_of(text):
    file, line = text.split(":")
    return file, int(line)


@pytest.fixture(scope="module")
def repository():
    texts = {
        "logs/app.log": 'at Foo.run(Foo.java:123)\nFile "/srv/main.py", line 90\nFile "gone.py", line 7\n',
        "src/Foo.java": "class Foo {}\n",
        "src/main.py": "a\nb\n",
        "lib/main.py": "a\nb\nc\nd\n",
        "my notes (old).txt": "a\n",
        "Makefile": "all:\n",
    }
    return Workspace(Context.from_documents((name, Document(text, name)) for name, text in texts.items()))


@pytest.mark.parametrize(
    "answer",
    [
        "See logs/app.log:3, (app.log:1-3), `./src/main.py:2:15` and main.py:4.",
        "At 12:30:05, or 2024-01-02T03:04, 3:1 of them went to db.example.com:5432 or 10.0.0.1:80.",
        "localhost:8080, http://host/app.log:99, https://example.py:8443/x and python:3.11 or redis:7",
        "It threw at Foo.java:123, called from main.py:90 and gone.py:7.",
        "my notes (old).txt:1, /home/me/repo/src/main.py:1 and src\\main.py:2",
        'app.log:12:00:01 started; app.log:2024-01-02 ended; {"app.log":5000}; app.log: 5000',
    ],
)
def test_places_that_exist_and_things_that_only_look_like_places_pass(repository, answer):
    assert missing_places(answer, repository, 30) == []


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("See app.log:4.", "app.log:4 (logs/app.log has 3 lines)"),
        ("**src/main.py:3**", "src/main.py:3 (src/main.py has 2 lines)"),
        ("main.py:5", "main.py:5 (lib/main.py has 4 lines)"),
        ("[app.log:2-9]", "app.log:2-9 (logs/app.log has 3 lines)"),
        ("app.log:0", "app.log:0 (logs/app.log has 3 lines)"),
        ("Foo.java:12", "Foo.java:12 (src/Foo.java has 1 line)"),
        ("Makefile:7", "Makefile:7 (Makefile has 1 line)"),
        ("in my notes (old).txt:2", "my notes (old).txt:2 (my notes (old).txt has 1 line)"),
        ("db.log:1", "db.log:1 (the context has no such file)"),
        ("tests/main.py:1", "tests/main.py:1 (the context has no such file)"),
        ("Bar.java:1", "Bar.java:1 (the context has no such file)"),
    ],
)
def test_a_place_that_does_not_exist_is_found(repository, answer, expected):
    assert missing_places(answer, repository, 30) == [expected]
