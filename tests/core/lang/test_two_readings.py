"""Where a script has two readings, it gets the one that is meant or an error that names the fix."""
# ruff: noqa: E501 (a script reads best on one line)

import random

import pytest

from rlm_core.lang import Sandbox

CELLS = 'let rows = [#{n: "10"}, #{n: "9"}, #{n: "100"}]; let ten = rows[0].n; let nine = rows[1].n;\n'
NAN = "let nan = 0.0 / 0.0;\n"

VALUES = {
    # A script's own names
    "let console = [1]; console.push(2); console": "[1, 2]",
    "let Math = #{a: 1}; let JSON = [2]; let Object = `x`; [Math.keys(), JSON.len(), Object.len()]": '[["a"], 1, 1]',
    "fn apply(count, max) { [count([1]), max(1, 2)] } apply(|a| 7, 0)": "[7, 2]",
    "fn f(x) { 1 } fn apply(f) { f(0) } [apply(|x| 2), apply(0)]": "[2, 1]",
    "let sort = 1; let a = [2, 1]; sort(a); a": "[1, 2]",
    "fn Some(x) { 5 } fn call(a, b) { 6 } fn format(a, b) { 7 } [Some(1), (|x| x)(2), format!(`{}`, 3)]": '[5, 2, "3"]',
    'fn twice(x) { x * 2 } let twice = 0; Fn("twice").call(4)': "8",
    "let move = false; move || true": "true",
    # A closure, wherever it is written
    "let add = |a, b| a + b; [1, 2, 3].reduce(add)": "6",
    "fn add(a, b) { a + b } fn fold_by(f) { [1, 2, 3].reduce(f) } [fold_by(add), fold_by(|a, b| max(a, b))]": "[6, 3]",
    "let fs = [|n, x| (n ?? 0) + 1]; [5, 6].reduce(fs[0])": "2",
    "let e = [`a`].enumerate(); for (i, x) in e { return [i, x]; }": '[0, "a"]',
    "let e = #{k: 5}.entries(); for (k, v) in e { return [k, v]; }": '["k", 5]',
    "for (n, i) in #{k: 5}.entries().map(|p| p[1]) { return [n, i]; }": "[5, 0]",
    "for (row, i) in [[7, 8]] { return [row, i]; }": "[[7, 8], 0]",
    "for x in range(0.0, 1.0, 0.5) { if x > 0 { return x / 2 + 1; } }": "1.25",
    # Numbers and text
    CELLS + 'let n = 3; [n + " items", "0" + n, "" + n + n, n + "." + n, ten + nine, n + "%"]': (
        '["3 items", "03", "33", "3.3", "109", "3%"]'
    ),
    'let s = ""; for i in 1..4 { s += i; s = s + i; s = i + s; } s': "321112233",
    CELLS
    + "[ten == 9, ten != 9, 5 in [ten], ten in [10, ten], ten == nine]": "[false, true, false, true, false]",
    CELLS + '[rows.sort_by("n").map(|r| r.n), rows.max_by("n").n, max(ten, nine), [ten, nine].sort()]': (
        '[["9", "10", "100"], "100", "10", ["9", "10"]]'
    ),
    CELLS + "rows.sort_by(|r| [0, r.n]).map(|r| r.n)": '["9", "10", "100"]',
    '[["b", "10", "a", "9"].sort(), max("", "7"), max("a", "7")]': '[["10", "9", "a", "b"], "7", "a"]',
    'let s = ""; for i in 1..3 { s = s + i + i; } let day = "2024-01-"; [s, day + 15]': '["1122", "2024-01-15"]',
    '["1234567890123456789".parse(), "+5".parse(), format("{:.2}", "abc")]': '[1234567890123456789, 5, "ab"]',
    "range(1.0, 1.3, 0.1).len()": "3",
    NAN + "[nan < 1, nan >= 1, nan == nan]": "[false, false, false]",
    # Rounding
    '[0.125.to_fixed(2), 2.5.to_fixed(0), 1.005.to_fixed(2), format("{:.1} {:.0%} {:.1e}", 0.25, 0.125, 1250.0)]': (
        '["0.13", "3", "1.01", "0.3 13% 1.3e+03"]'
    ),
    '["%.2f" % -0.125, f"{PI:.2f}", 0.49999999999999994.round()]': '["-0.13", "3.14", 0.0]',
    "[(7.0 / 2).ceil(), (8 / 2).ceil(), (7 / 2).floor(), (-2.5).round()]": "[4.0, 4, 3, -3.0]",
    'format("{} {:>2} {:.1}", 7 / 2, 7 / 2, 8 / 2)': "3  3 4.0",
    # Dates
    'date_diff("Jun 30 23:59:58", "Jul  1 00:00:03")': "5",
    'format_date(parse_date("1:20 PM", "%I:%M %p"), "%H:%M")': "13:20",
    '["1772442000", "1772442000500", "1772442000.25"].map(parse_date)': "[1772442000, 1772442000.5, 1772442000.25]",
    '[parse_date("86400", "%s"), format_date("1970-01-02", "%s")]': '[86400, "86400"]',
    'parse_date("1970-01-01 00:00 EST", "%F %R %Z")': "18000",
    # Slices, index_of and switch
    'let s = "hello"; let r = 0..=-1; [s[1..=-1], s[-3..=-1], s[r], s[1..-1], s[2..0], s[-2..0], s[1..=-2]]': (
        '["ello", "llo", "hello", "ell", "", "", "ell"]'
    ),
    'let s = "hello"; s[1..=-1] = "i"; let n = 0; for i in 0..=-1 { n += 1; } [s, [1, 2][1..=-1], n]': '["hi", [2], 0]',
    '["".index_of(""), "abc".index_of("", 3), "abc".index_of("", 2), "abc".index_of("a", -9)]': "[-1, -1, 2, 0]",
    'const K = 2; [1, 1.0, "1", 2, 2.5].map(|v| switch v { 1 => 0, 1.0 => 1, "1" => 2, K => 3, 2..3 => 4 })': (
        "[0, 1, 2, 3, 4]"
    ),
    "[3.5 in 1..=3, 3.5 in 1..4, 3.0 !in 1..=3, switch 59.5 { 0..=59 => 0, _ => 1 }]": "[false, true, false, 1]",
    "let a = 1 \n // a comment \n let b = 2; // another \n a + b": "3",
}
ERRORS = {
    "let pairs = #{k: 5}.entries().take(1); for (k, v) in pairs { }": "`for [a, b] in pairs`",
    "fn show(pairs) { for (k, v) in pairs { } } show([1].zip([2]))": "`for [a, b] in pairs`",
    **dict.fromkeys(
        (
            CELLS + use
            for use in (
                "let t = 0; for r in rows { t += r.n; }", "let t = 0.0; for r in rows { t = t + r.n; }",
                "let m = #{}; for r in rows { m.k = (m.k ?? 0) + r.n; }", "let m = #{k: 0}; m.k += ten;",
                "ten + 1", "ten += 1;", "ten = ten + 1;", "rows[0].n += 1;", "ten * 2",
                'let t = 0; for c in ["", ten] { t = t + c; }', 'let t = 0; t += "n/a";', 'let c = "$1,200.50"; 1 + c',
                'let s = ""; s = ten; s + 1', 'let s = ""; for r in rows { s + 1; s = r.n; s.len(); }',
                'let s = "none"; let next = || s + 1; s = ten; next()', 'let s = ""; for c in ten { s += c; } 5 + s',
                'ten >= "10.0"', "[10].union([ten])", 'format("{:.1}", ten)', "rows.reduce(|t, r| t + r.n, 0)",
                "rows.filter(|r| r.n == 10)", "10.0 != ten", "[ten] == [10]", "ten in [9, 10]", "[ten].contains(10)",
                "[ten].index_of(10)", "[ten].count(10)", "[ten].intersection([10])", "[10].difference([ten])",
                "ten in 0..20", "switch ten { 10 => 1, _ => 0 }", "switch ten { 0..20 => 1 }", "ten[0] == 1",
                "ten < nine", 'ten > "9"', "rows.sort(|a, b| a.n.cmp(b.n))", '["10,5", "9,5"].sort()',
            )
        ),
        "`parse_int`",
    ),
    '["10", "", "9"].sort()': "skip empty cells",
    **dict.fromkeys(
        (
            CELLS + use
            for use in (
                'rows.push(#{n: "n/a"}); rows.sort_by("n")', 'rows.push(#{n: "n/a"}); rows.max_by(|r| [r.n, 1])',
                'max(ten, "n/a")', '["$10", "n/a", "N/A", "-"].max()', '[ten, nine, "n/a", "", "pending"].sort_desc()',
            )
        ),
        'spell numbers, except for "n/a"',
    ),
    **dict.fromkeys(
        ('let d = "2024-01-05"; d + 86400', 'let r = #{t: "2024-01-05 10:00:00"}; r.t += 60;', '["10:05"][0] + 1'),
        "`parse_date`",
    ),
    **dict.fromkeys(
        ("(7 / 2).ceil()", "Math.round(100 * 2 / 3)", "round(1 / 3, 2)", "(1 / 3).round_to(1)"), "a.to_float() / b"
    ),
    **dict.fromkeys(
        ('format("{} {:.1}%", 1, 100 * 1 / 3)', '"%.1f" % (7 / 2)', 'format(7 / 2, ".2f")', 'println!("{:.0%}", 1 / 3)'),
        "a.to_float() / b",
    ),
    "let a = [1, 3, 2]; a.sort().reverse(); a": "assign the chain",
    "let m = #{k: [3, 1]}; m.get(`k`).sort(); m": "assign the chain",
    "[1, 1].iter().collect::<HashSet<_>>().len()": "`.unique()`",
    "let seen: BTreeSet<i64> = [1, 1].iter().collect();": "`.unique()`",
    **dict.fromkeys(
        (
            NAN + use
            for use in (
                "[3, nan, 1].sort()", "[3.0, nan].max()", "min(1.0, nan)", "[#{x: nan}, #{x: 1}].sort_by(`x`)",
                "[[nan, 1], [2, 1]].sort()", "[1, 2].sort(|a, b| nan)", "median([1, nan])", "nan.clamp(0, 1)",
                "compare(nan, 1)", "nan.sign()", '["3", "NaN", "1"].sorted()',
            )
        ),
        "NaN has no place",
    ),
    'date_diff("Dec 31 23:59:58", "Jan  1 00:00:03")': "put the year in front",
    '["Nov 20", "Feb 3"].map(|d| parse_date(d, "%b %d")).sort()': "put the year in front",
    'date_diff("Dec 31 23:00", "2024-01-01")': "only one of the two dates has a year",
    'weekday("Jun 14")': "no weekday",
    'weekday(parse_date("10:00", "%R"))': "no weekday",
    'date_diff("10:00", "2024-01-01 11:00")': "only one of the two dates has a year",
    'parse_date("1:20 PM", "%H:%M %p")': "%I and %p go together",
    'parse_date("12:20", "%I:%M")': "%I and %p go together",
    'parse_date("1772442000000", "%s")': "divide milliseconds",
    'format_date(0, "YYYY-MM-DD HH:MM")': "invalid date format",
    'date_diff(0, 60, "m")': "unknown unit",
    "date_diff(1772442000500, 1772442001500)": "divide milliseconds",
    'parse_date("2024 10", "%Y %W")': "names no day",
    'parse_date("Tue 10:00", "%a %H:%M")': "names no day",
    'parse_date("Tue 10:00")': "its form is unknown",
    'parse_date("13:20 AM")': "not in the morning",
    '"hello"[range(0, 4, 2)]': "step_by",
    '"hello".sub_string(1..=-1)': "write a slice",
    "let r = 1..=3; 3.5 in r": "at the very end of the range",
    CELLS + "let m = #{}; m.total += ten;": "give a missing map key a default",
    '"hello".substring(3, 2)': "`sub_string` takes a length",
    '"hello".substring(0, -1)': "`slice` counts from the end",
    "switch 1.0 { 1 => 0, _ => 1 }": "the f64 1.0 does not match the i64 case 1",
    'switch "ab"[0] { "a" => 0 }': "does not match the string case",
    "switch 1 { _ => 0, 1 => 1 }": "put `_` last",
    "switch 5 { 1..9 => 0, 5 => 1 }": "put the case before it",
    "let other = 2; switch 1 { other => 0 }": "cannot be a variable",
    "let n = 7; let h = n // 2\nprint(h);": "`//` starts a comment",
    "fn grow(a) { a.push(1); } let a = []; grow(&mut a);": "there is no `&mut`",
    "list(#{a: 1})": "m.keys()",
    "stddev([1, 2])": "`pstdev` for a population",
    r'"a1".matches("\d")': "regex_match",
    'print("lambda import" 1)': "expected `,`",
}  # fmt: skip


@pytest.mark.parametrize(("script", "value"), VALUES.items())
def test_the_reading_that_is_meant(script, value):
    outcome = Sandbox().run(script)
    assert (outcome.error, outcome.value) == (None, value)


@pytest.mark.parametrize("repeated", ["{}", "for once in 0..1 {{ {} }}"], ids=["plain", "with fast paths"])
@pytest.mark.parametrize(("script", "fix"), ERRORS.items())
def test_an_error_that_names_the_fix(script, fix, repeated):
    assert fix in Sandbox().run(repeated.format(script)).error.splitlines()[0]


@pytest.mark.parametrize("name", ["line", "c", "ch"])
@pytest.mark.parametrize(
    ("loop", "visited"),
    [
        ('for X in ctx_grep("a") { seen.push(X); }', '["ab", "a"]'),
        ('let hits = ctx_grep("b"); for (X, i) in hits { seen.push([X, i]); }', '[["ab", 0]]'),
        ('let hits = ctx_grep("a"); hits = [1]; for X in hits { seen.push(X); }', "[1]"),
        ('for l in ctx_grep("b") { for X in l { seen.push(X); } }', "['a', 'b']"),
        ('for l in ctx_grep("b").trim().split("\\n") { for X in l { seen.push(X); } }', "['a', 'b']"),
        ('for X in ["b"] { seen.push(ctx_grep(X)); }', '["ab"]'),
        ('for X in ctx_grep("b").chars() { seen.push(X); }', "['a', 'b']"),
    ],
)
def test_a_loop_over_a_grep_visits_lines_whatever_its_variable_is_called(name, loop, visited, new_host):
    assert new_host(text="ab\nc\na").run(f"let seen = []; {loop.replace('X', name)} seen").value == visited


@pytest.mark.parametrize(
    "script",
    [
        'for l in ctx_grep("b").trim() { }',
        'let hits = ctx_grep("b"); hits += ctx_grep("c"); for l in hits { }',
        'fn each(text) { for l in text { } } each(ctx_grep("b"))',
        'fn hits() { ctx_grep("b") } for l in hits() { }',
        'let m = #{}; m.hits = ctx_grep("b"); for l in m.hits { }',
        'for hits in ["a", "b"].map(|p| ctx_grep(p)) { for l in hits { } }',
    ],
)
def test_a_loop_over_text_made_from_a_grep_must_say_what_it_visits(script, new_host):
    assert "`text.lines()`" in new_host(text="ab\nc\na").run(script).error


def test_sorting_a_copy_gets_a_note():
    script = "let m = #{k: [3, 1]}; for v in m.values() { v.sort(); READ } m"
    assert "changes only a copy" in Sandbox().run(script.replace("READ", "")).note
    assert Sandbox().run(script.replace("READ", "print(v);")).note is None


def test_every_way_of_rounding_agrees():
    chance = random.Random(0)
    numbers = [chance.randint(-99999, 99999) / 1000 for _ in range(2000)]
    script = """xs.filter(|x| [x.to_fixed(2), format("{:.2}", x), "%.2f" % x].some(|s| parse_float(s) != round(x, 2))
        || x.round() != round(x, 0) || parse_float(x.to_fixed(0)) != x.round())"""
    assert Sandbox().run(script, constants={"xs": numbers}).value == "[]"
