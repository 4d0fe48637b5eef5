"""What passes between a script and its host."""

import threading
import time
from concurrent.futures import Future

import pytest

from rlm_core.lang import (
    Cancellation,
    Effect,
    Fault,
    Library,
    LimitFault,
    Sandbox,
    Stream,
    bytes_left,
    names_used,
    seconds_left,
    tell_author,
    waiting,
)

LIBRARY = Library()


@LIBRARY.function("give() -> any", "The host itself.")
def give(host):
    return host() if callable(host) else host


@LIBRARY.function("keep(text: string, more?: int|array)", "Adds its arguments to the host.")
def keep(host, *arguments):
    host.append(arguments)


@LIBRARY.function("job(items: array) -> any", "Hands its items to the host.", effect=Effect.JOB, streams=True)
def job(host, items, *, occurrence):
    return host(items, occurrence)


@LIBRARY.function("clock() -> int", "Differs on a resume.", effect=Effect.BARRIER, varies=True)
def clock(host):
    return 1


def later(value, seconds=0.0):
    future = Future()
    threading.Timer(seconds, future.set_result, [value]).start()
    return future


def run(source, host=None, **options):
    return Sandbox().run(source, libraries=[LIBRARY], host=host, **options)


def test_a_script_cannot_change_what_the_host_holds():
    held = {"rows": [[1]]}
    memory = {"k": held}
    outcome = run(
        """let a = give(); a.rows[0].push(2); give().rows.clear();
        let b = given; b.rows += 3; let c = recall("k"); c.x = 1; [a, b, c.len()]""",
        held,
        constants={"given": held},
        memory=memory,
    )
    assert outcome.value == '[#{"rows": [[1, 2]]}, #{"rows": [[1], 3]}, 2]'
    assert memory == {"k": {"rows": [[1]]}}


def test_the_host_gets_plain_values():
    kept = []
    assert not run("keep('a'); 'b'.keep(0..2); let a = ['c']; keep(``, a); a.push(1);", kept).error
    assert kept == [("a",), ("b", [0, 1]), ("", ["c"])]
    assert {type(kept[0][0]), type(kept[2][1][0])} == {str}


def test_arguments_are_checked():
    assert "write `keep(text: string, more?: int|array)`" in run("keep()").error
    assert "needs int or array for `more`, not f64" in run("keep(``, 1.5)").error
    assert "a closure cannot leave" in run("keep(``, [|| 1])").error


def test_a_script_may_shadow_a_constant_and_functions_see_it():
    assert run("fn f() { c } let c = 2; [f(), c]", constants={"c": 1}).value == "[1, 2]"


@pytest.mark.parametrize(("failure", "value"), [(Fault, "no"), (LimitFault, None)])
def test_only_a_fault_can_be_caught(failure, value):
    def fail():
        raise failure("no")

    assert run("try { give() } catch (e) { e.message }", fail).value == value
    assert run("\n  give()", fail).error.startswith("line 2, column 3: no")


def test_any_other_exception_is_the_engines_fault():
    with pytest.raises(ZeroDivisionError):
        run("try { give() } catch { }", lambda: 1 / 0)


def test_a_host_function_learns_what_is_left():
    assert 50 < float(run("give()", seconds_left).value) <= 60
    left = run('let a = give(); let s = "x".repeat(100_000_000); final_answer([a, give()])', bytes_left)
    assert left.answer_value[0] > left.answer_value[1] > 0


@pytest.mark.parametrize(
    ("script", "value", "batches"),
    [
        ("type_of(s)", "array", 0),
        ("s[3]", "3", 2),
        ("s[1..3]", "[1, 2]", 2),
        ("s.take(2)", "[0, 1]", 1),
        ("s.find(|x| x > 2)", "3", 2),
        ("for (x, i) in s { if i == 2 { return x; } }", "2", 2),
        ("[s.len(), s[-1], 7 in s]", "[6, 5, false]", 9),
        ("s.push(6); s[0] = 9; s", "[9, 1, 2, 3, 4, 5, 6]", 3),
        ("s + [6] == 0..7", "true", 3),
        ("[s]", "[[0, 1, 2, 3, 4, 5]]", 3),
    ],
)
def test_a_stream_is_an_array_that_is_read_only_as_far_as_needed(script, value, batches):
    read = []

    def open_stream():
        for start in (0, 2, 4):
            read.append(start)
            yield [start, start + 1]

    assert run(f"let s = give(); {script}", Stream(open_stream)).value == value
    assert len(read) == batches


def test_the_first_answer_ends_the_script():
    outcome = run("try { final_answer(#{n: ['a', 1.0]}); } catch { print(1); } final_answer(2);")
    assert (outcome.answer, outcome.answer_value) == ("#{\"n\": ['a', 1.0]}", {"n": ["a", 1.0]})
    assert (outcome.output, outcome.error) == ([], None)


@pytest.mark.parametrize(
    ("script", "literal"),
    [
        ('final_answer("yes")', True),
        ('final_answer("yes".to_string())', True),
        ('let a = "y"; const B = `${a}e`; for i in 0..2 { print(give()); } final_answer(B + "s");', True),
        ('let a = "no"; if give() == () { a = "yes"; } final_answer(a);', False),
        ('if give() == () { final_answer("yes"); }', False),
        ('if give() != () { final_answer("no"); } final_answer("yes");', False),
        ('fn check() { if give() != () { final_answer("no"); } } check(); final_answer("yes");', False),
        ("final_answer(`yes${give()}`)", False),
    ],
)
def test_a_literal_answer_is_told_apart(script, literal):
    outcome = run(script)
    assert (outcome.answer, outcome.answer_is_literal) == ("yes", literal)


def test_only_remembered_values_outlive_a_script():
    sandbox, memory = Sandbox(), {}
    sandbox.run('let a = [1]; remember("a", a); a.push(2);', memory=memory)
    assert sandbox.run('[recall("a"), recall("b")]', memory=memory).value == "[[1], ()]"
    assert "unknown variable `a`" in sandbox.run("a", memory=memory).error


def test_output_and_value_are_cut():
    outcome = Sandbox(max_output_chars=5).run('print("abc"); print("defg"); print(12); "x".repeat(99)')
    assert (outcome.output, outcome.omitted_chars, outcome.value) == (["abc", "d"], 5, "xxxxx…")


@pytest.mark.parametrize("line", ['""', '"x"', '"x".repeat(5000)'])
@pytest.mark.parametrize("ending", ["long", "[long]", "throw long", "().unwrap(long)"])
def test_the_output_shares_its_limit_with_the_last_value_or_the_error(line, ending):
    source = f'let long = "y".repeat(99_999); for i in 0..9000 {{ print({line}); }}\n{ending}'
    outcome = Sandbox(max_output_chars=8000).run(source)
    last = outcome.value or outcome.error
    assert "y" * 900 in last
    assert 8000 < len("\n".join([*outcome.output, last])) < 9100


@pytest.mark.parametrize(
    ("script", "names"),
    [
        ("print(documents.length())", {"print", "len", "documents"}),
        ("fn f() { documents } 1", {"documents"}),
        ('// documents, clock()\nkeep("clock() documents")', {"keep"}),
        ("let documents = 1; fn clock() { 2 } documents + clock()", set()),
        ("clock(); documents +", set()),
    ],
)
def test_the_names_that_a_script_uses_come_from_the_resolver(script, names):
    assert names_used(script, [LIBRARY], ["documents"]) == names
    assert run(script, [], constants={"documents": []}).names == names


def test_a_run_varies_only_if_it_calls_a_built_in_that_does():
    assert run("clock()").varies
    assert not run('if false { clock(); } "clock()"').varies


def test_a_job_gives_any_value_and_its_wait_is_not_computing_time():
    outcome = Sandbox(code_timeout=0.15).run(
        "[job([1]), job([1]).n]", libraries=[LIBRARY], host=lambda items, n: later({"n": n}, 0.1)
    )
    assert outcome.value == '[#{"n": 0}, 1]'


def test_a_job_is_given_a_stream_unread():
    stream, given = Stream(lambda: 1 / 0), []
    outcome = run("job(s)", lambda items, _: later(given.append(items)), constants={"s": stream})
    assert (outcome.error, given) == (None, [stream])


def test_a_script_that_waits_for_a_job_can_be_cancelled():
    cancel = Cancellation()
    threading.Timer(0.05, cancel.cancel).start()
    assert "cancelled" in run("job([])", lambda *_: Future(), cancel=cancel).error


def test_keys_reach_the_host_in_the_order_in_which_they_were_named():
    outcome = run("let m = give(); m.b = 1; final_answer([m, #{y: 1, x: 2} + #{a: 3}])", {"z": 0, "c": 0})
    assert [list(row) for row in outcome.answer_value] == [["z", "c", "b"], ["y", "x", "a"]]


def test_a_sample_is_the_same_for_a_stream_and_an_array():
    stream = Stream(lambda: [list(range(500)), list(range(500, 1000))])
    script = "final_answer([s.sample(100), (0..1000).collect().sample(100), sample([3, 1], 5)])"
    streamed, held, whole = run(script, constants={"s": stream}).answer_value
    assert streamed == held == sorted(set(held))
    assert (len(held), whole) == (100, [3, 1])
    assert 35 < sum(n < 500 for n in held) < 65


@pytest.mark.parametrize(
    ("script", "compiled", "met_limit"),
    [("1", True, False), ("nope", False, False), ("1 / 0", True, False), ("fn f() { f() } f()", True, True)],
)
def test_an_outcome_tells_what_kind_of_failure_it_was(script, compiled, met_limit):
    outcome = run(script)
    assert (outcome.compiled, outcome.met_limit) == (compiled, met_limit)


@pytest.mark.parametrize("item", ["s[i]", "s[-1 - i]", "s.get(i)", "s[i..i + 2][0]", "s.slice(i, i + 2)[0]"])
def test_a_loop_over_a_streams_indexes_reads_it_only_a_few_times(item):
    opened = []
    stream = Stream(lambda: opened.append(1) or [list(range(n, n + 100)) for n in range(0, 5000, 100)])
    script = f"let t = 0; let i = 0; while i < s.len() {{ t += {item}; i += 1; }} t"
    assert run(script, constants={"s": stream}).value == str(sum(range(5000)))
    assert len(opened) < 10


def test_a_built_in_can_leave_a_note():
    outcome = run("for i in 0..3 { give(); }", lambda: tell_author("line 1 is a title"))
    assert (outcome.note, outcome.has_lost_write) == ("line 1 is a title", False)


@pytest.mark.parametrize("counted", [True, False])
def test_a_built_in_that_waits_lets_other_scripts_compute(counted):
    sandbox, others = Sandbox(), []

    def block():
        with waiting(counted=False), waiting(counted=counted):
            other = threading.Thread(target=lambda: others.append(sandbox.run("1").value), daemon=True)
            other.start()
            other.join(20)
            time.sleep(0.2)

    outcome = sandbox.run("give()", libraries=[LIBRARY], host=block)
    assert (others, outcome.seconds >= 0.2) == (["1"], counted)


def test_an_exported_answer_is_streamed_and_has_no_limit_on_its_size():
    def export(rows):
        return f"{type(rows).__name__} of {sum(len(row['a']) for row in rows)}"

    outcome = run('final_answer([#{a: "x".repeat(1000)}] * 20_000)', export=export)
    assert (outcome.answer, outcome.answer_value) == ("Stream of 20000000", None)
