"""Where the language goes beyond Rhai: its deliberate differences, guessed spellings, and error messages."""

import pytest

from rlm_core.lang import Sandbox, check_syntax

# Each script, with its last value as it is displayed.
DIFFERENCES = {
    '["a1".regex_match("a."), regex_match("a1", "a.")]': "[true, false]",
    'let s = " a "; let t = s.trim(); [s, t]': '[" a ", "a"]',
    'let s = "ab"; ["a"].map(|x| s.replace(x, "")) + [s]': '["b", "ab"]',
    "let a = [2, 1]; if true { a.sort() } a": "[1, 2]",
    "let a = [2, 1]; let b = if true { a.sort() }; [a, b]": "[[2, 1], [1, 2]]",
    "let a = [2, 1]; let b = { a.sort(); }; [a, b]": "[[1, 2], [1, 2]]",
    "let a = [2, 1]; sort(a); push(a, 3); a": "[1, 2, 3]",
    "let m = #{a: [2, 1]}; m.a?.sort(); m.b?.push(1); m?.a?.push(3); m": '#{"a": [1, 2, 3]}',
    "let f = |x| x + 1; f(1) + (|x| x * 2)(5)": "12",
    "let max = |a, b| 0; let len = 3; max(1, 2) + len([len])": "1",
    'let t = ""; for (key, value) in #{b: 1, a: 2} { t += key + value; } t': "a2b1",
    "(1..4).map(|x| x * x)": "[1, 4, 9]",
    r'"\d+\.\x{41}\ud800"': r"\d+\.\x{41}\ud800",
    r"`a\n\d\\`": "a\n\\d\\",
    "const N = 2; fn twice(x) { x * N } twice(4)": "8",
    "fn sq(x) { x * x } [`3`].map(parse_int).map(sq).map(Fn(`sq`))": "[81]",
}
MEANINGS = {
    "let a = [1, 2, 3]; let m = #{k: a}; let at = -1; [a.split(1), a, m.k.split(at), m.k]": (
        "[[2, 3], [1], [3], [1, 2]]"
    ),
    'const C = "ab"; let s = "a,b"; let c = ","; [s.split(c), s.split(1), s, C.split(1), [1, 2].split(1)]': (
        '[["a", "b"], ["a", ",b"], "a,b", ["a", "b"], [2]]'
    ),
    """let s = "banana"; s -= "an"; [s, "1 kg" - ' ', "a1" - "1"]""": '["ba", "1kg", "a"]',
    """["a""b", "", "a""\x21", 'a""b']""": r'["a\"b", "", "a\"!", "a\"\"b"]',
    "let k = 2; let m = #{twice: |x| x * k}; m.twice(4)": "8",
    "let a = [1]; [(a ?? []).pop(), a]": "[1, [1]]",
    'let s = "a"; let t = s; s = s + s + "," + 1; s.append(2); [s, t]': '["aa,12", "a"]',
    'let n = 1; n = n + 2 + "!"; let a = [1]; let b = a; a = a + a; [n, a, b]': '["3!", [1, 1], [1]]',
    "let n = 1; let f = || { n = 5; 1 }; n = n + f(); n": "2",
    "let start = [0]; [[1, 2].reduce(|a, x| { a.push(x); a }, start), start]": "[[0, 1, 2], [0]]",
    "let a = [1]; let b = [a, a.pop(), a]; b": "[[1], 1, []]",
    "let n = 1; let f = || { n = 5; 0 }; n + f() + n": "6",
    "let n = 1; n + { n = 2; n }": "3",
    "let a = [[1]]; a[0].push(a); a[0].push(a[0]); a += a; a[1]": "[1, [[1]], [1, [[1]]]]",
    "let fs = []; for i in 0..3 { fs.push(|| { i += 10; i }); } fs.map(|f| f() + f())": "[30, 32, 34]",
    "fn fresh() { let a = [0]; a[0] += 1; a } [fresh(), fresh()]": "[[1], [1]]",
    'let m = #{s: "a"}; let k = m; m.s += "b"; [m.s, k.s]': '["ab", "a"]',
    "let n = 1; for x in [2, 0.5] { n += x; } n = n + `s`; n": "3.5s",
    "let a = [1, 2]; try { a += 1; a[9] = 0; } catch { } a": "[1, 2, 1]",
    'let s = "abcd"; s[1..3] = "-"; s': "a-d",
    "[[1] == [true], 1 in [true], 0.1 + 0.2 == 0.3, -7 % 3, -2 ** 2]": "[false, false, true, -1, 4]",
    "[1e15, 1.5e-7, 1e-20, 1.0 / 0, -1.0 / 0.0, 0.0 / 0.0]": "[1e15, 0.00000015, 1e-20, inf, -inf, NaN]",
    "[6 & 3, 6 | 3, 6 ^ 3, 1 << 4, -16 >> 2, 1 << 63]": "[2, 7, 5, 16, -4, -9223372036854775808]",
    "let v = 5; switch v { 1..9 if v > 7 => `a`, 1..9 => `b`, _ => `c` }": "b",
    "for i in 0..3 { let v = [(), 4][i] ?? continue; return v; }": "4",
    "if true { 1 } [2]": "[2]",
    "try {\n  1 / 0\n} catch (e) { [e.line, e.position] }": "[2, 5]",
    "/* a /* nested */ comment */ 1": "1",
    "let n = 7; " + " else ".join(f"if n == {k} {{ {k} }}" for k in range(200, 0, -1)): "7",
}
GUESSES = {
    'let n = 2; format!("{} of {n:>3} {{n}}", 1)': "1 of   2 {n}",
    "JSON.stringify([Math.floor(1.5), Object.keys({a: 1})])": '[1.0,["a"]]',
    '"ab".chars().collect::<String>() + std::cmp::Ordering::Less': "ab-1",
    "let mut n: i64 = 1; n++; n += 1; n as f64 / 2 as f64": "1.5",
    "let (a, b) = (1, 2); let [c, (d, _)] = [3, [4, 5]]; a + b + c + d": "10",
    "let pair = (1, (2, 3)); pair.0 + pair.1.1": "4",
    "[[1, 2]].iter().map(|&(k, v)| k + *v).collect::<Vec<_>>()": "[3]",
    'let t = ""; for (i, x) in ["a", "b"].iter().enumerate() { t += `${i}${x}`; } t': "0a1b",
    "let t = 0; for [a, b] in [[1, 2], [3, 4]] { t += a * b; } t": "14",
    "let t = 0; for (k, v) in #{a: 5}.entries() { t += v; } t": "5",
    "fn f(a: &Vec<String>, mut n: usize) -> Vec<Vec<i64>> { [a, n] } f(&[1], 2)": "[[1], 2]",
    "let m: HashMap<String, Vec<i64>> = HashMap::new(); [m, vec![0; 2]]": "[#{}, [0, 0]]",
    "let a = 1\nlet b = 2\nif a < b { a = 5 }\na + b": "7",
    'let m = {}; let k = 1; m.a = {"b": 1, c: null}; [m, #{k}]': '[#{"a": #{"b": 1, "c": ()}}, #{"k": 1}]',
    "['text'.length, 1 === 1 and not false, 2 not in [1], 1 > 2 ? 3 : 4]": "[4, true, true, 4]",
    "match 2 { 1 => `a`, _ => `b` }": "b",
    "let match = #{in: 1, loop: 2}; let until = match.in + match.loop; until": "3",
    "let x = (); x ??= Some(3); x": "3",
    '[r"\\d", r#"a"b"#, "7".parse::<i64>(), "-" * 3, 0usize]': r'["\\d", "a\"b", 7, "---", 0]',
    "var t = 0; for (const x of [1, 2]) { t += x } t": "3",
    "let m = #{}; m[7] = 1; [m, 7 in m]": '[#{"7": 1}, true]',
    "for (x in [1, 2]) { if (x == 2) { return x; } }": "2",
    "let add = (a, b) => a + b; let one = () => 1; [[1, 2]].map(([a, b]) => add(a, b) + one())": "[4]",
    "const A = 1; [1, 2].map(x => switch x { A => 5, (2) if x > A => [x].map(y => { -y }) })": "[5, [-2]]",
    "[1, (), 0].map(|v| if v == 0 { `z` } else if let Some(x) = v { x } else { `none` })": '[1, "none", "z"]',
    "let a = [[1, 2], [3, 4]]; let t = 0; while let Some((x, y)) = a.pop() { t += x * y; } t": "14",
    "let t = 0; for (const [a, b] of [[1, 2], [3, 4]]) { t += a * b; } t": "14",
    "let {key, count} = top([`a`])[0]; [key, count, [#{n: 2}].map(({n}) => n)]": '["a", 1, [2]]',
    "[[5]?.[0], ()?.[0]]": "[5, ()]",
    'let x = 0.25; [f"{x:.1%} {{x}}", "%.1f" % 2.0, "%s=%d" % ("a", 1)]': '["25.0% {x}", "2.0", "a=1"]',
    "[a * b for (a, b) in [[1, 2], [3, 4]] if a > 1] + [x for x in 0..2]": "[12, 0, 1]",
    "let a = [1, 5]; [[0, ...a, ...(7..8)], Math.max(...a), min(0, ...a)]": "[[0, 1, 5, 7], 5, 0]",
    "let m = #{}; for k in [1, 1] { *m.entry(k).or_insert(5) += 1; } m": '#{"1": 7}',
    "let m = #{}; m.entry(1).or_insert_with(Vec::new).push(2); m.setdefault(1, []).push(3); m[1]": "[2, 3]",
    "let a = [2, 3]; [a.reduce(|a, b| a * b), a.reduce(|a, b| a + b), [].reduce(|a, b| a - b)]": "[6, 5, ()]",
    '[[2, 3].reduce(|n, x| (n ?? 0) + 1), ["a"].reduce(|t, x| t + "," + x)]': '[2, ",a"]',
    '[int(-2.7), int("3"), [2.7].map(int), 2.7.int()]': "[-2, 3, [2], 2.0]",
    "let m = #{}; for k in [1, -2, 1] { m[k] = (m[k] ?? 0) + 1; } m": '#{"-2": 1, "1": 2}',
    "[(6 / 3).to_fixed(1), (1.0 / 4 * 100).to_fixed(1)]": '["2.0", "25.0"]',
    "# a comment\nlet a = [3, 4, 5]; a[1..]": "[4, 5]",
}
ERRORS = {
    '"10" - "3"': "use `parse_float`",
    '"2030-01-05" - "2030-01-01"': "`date_diff`",
    "fn f(a, a) { a }": "two parameters of `f` have one name",
    "fn f(a, b) { a } Fn(`f`).curry(1)": "write a closure",
    "let a = [1]; a = a + 1;": "cannot apply `+` to array and i64",
    "[1].uniqe()": "no method `uniqe`; did you mean `unique`?",
    "let total = 1; totl": "unknown variable `totl`; did you mean `total`?",
    "let k = 1; fn f() { k }": "cannot see the outer variable `k`",
    '"a".sub_string()': "write `sub_string(text: string",
    '"a".starts_with(1)': "needs string for `part`, not i64",
    "let m = #{}; m.n += 1;": "m[k] = (m[k] ?? 0) + 1",
    '"7" > 5': "parse_int",
    "if 1 { }": "x != 0",
    "let x = 1; if x = 2 { }": "compare with `==`",
    "const A = [1]; A.push(2);": "`A` is a constant",
    "fn f() { C } f(); const C = 1;": "before its `const`",
    "for k in #{} { }": "m.keys()",
    "[1].map(|a, b, c| a)": "takes 3 arguments but is given 1",
    "let x = 1; x()": "cannot call i64",
    "for i in 0..2 { [1].map(|x| { break; }); }": "use `return`",
    "let (a, b) = [1];": "cannot unpack 1 item into 2 names",
    "throw #{why: 1}": 'uncaught throw: #{"why": 1}',
    "[1].map(lambda x: x + 1)": "|x| x + 1",
    "for (let i = 0; i < 3; i++) { }": "for i in 0..n",
    "if let Ok(x) = y { }": "try { … } catch",
    'print(f"{1 + 1}")': "between backticks",
    r'"a".split(/\s"+/i)': r'write "(?i)\s\"+", and give it to `text.regex_split(p)`',
    '"a".match("a")': "text.regex_captures(p)",
    '"ab"[::-1]': "x.reversed()",
    "[a for a, b in []]": "for [a, b] in pairs",
    "[b for a in [] for b in a]": "with one `for`",
    "let [a, ...rest] = [1];": "a.skip(1)",
    "let a = []; a.push(...[1]);": "join arrays or maps with `+`",
    "let a = 1, b = 2;": "a `let` of its own",
    "let seen = new Set();": "seen[x] = true",
    "let seen = set([1]); seen.add(2);": "seen[x] = true",
    "set([1]) & set([1])": "a.intersection(b)",
    "sorted([1], reverse=true)": "a.sort_desc()",
    "let m = #{}; m.entry(1).or_default().push(1);": "m[k] ??= []",
    "let m = #{}; (m.k || 0) + 1": "`m[k] ?? 0`",
    'let t = "%d"; t % 1': "format(template",
    "[#{n: 1}].reduce(|sum, x| sum + x.n)": "`reduce` a start",
    'top(["a"])[0][0]': "read a field (`.key`, `.count`)",
    "(100 * 1 / 3).to_fixed(1)": "a.to_float() / b",
    "Array(3).fill(0)": "[value; count]",
    '"a".startWith("a")': "did you mean `starts",
    "[1].border()": "no method `border`\n",
    "`${x:.2}`": "to_fixed",
    "import os": "no modules",
    "let a = [1]; a[0:1]": "x[start..end]",
    "for x in [1]:\n    print(x)": "between `{` and `}`",
    "print((1 + 2);": "a closing `)` is missing",
    "if true { 1": "a closing `}` is missing",
    "let a = 1 let b = 2": "expected `;`",
    "let loop = 1;": "it is a keyword",
    "let a = ;": "expected a value",
    "`a ${1} b": "close it with a backtick",
    "9223372036854775808": "does not fit in 64 bits",
}


@pytest.mark.parametrize(("script", "value"), (DIFFERENCES | MEANINGS | GUESSES).items())
def test_value(script, value):
    outcome = Sandbox().run(script)
    assert (outcome.error, outcome.value) == (None, value)


@pytest.mark.parametrize(("script", "message"), ERRORS.items())
def test_an_error_says_what_to_write(script, message):
    assert message in Sandbox().run(script).error


def test_an_error_points_at_its_place_and_keeps_the_output_so_far():
    outcome = Sandbox().run('fn f(a) {\n    a[3]\n}\nprint("before");\n[[1]].map(f)')
    assert outcome.output == ["before"]
    assert outcome.error.startswith("line 2, column 6: index 3 is out of bounds")
    assert outcome.error.endswith("\n      a[3]\n       ^")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("nope", "unknown variable"),
        ("nope()", "no function"),
        ("len()", "cannot take"),
        ("1 +", "syntax error"),
    ],
)
def test_mistakes_are_found_before_anything_runs(mistake, message):
    outcome = Sandbox().run(f'print("ran"); if false {{ {mistake} }}')
    assert message in outcome.error
    assert not outcome.output


def test_prose_is_not_a_script():
    assert check_syntax("let n = ctx_len(); // unknown names are no syntax error")
    assert not check_syntax("I will look at the log first.")


@pytest.mark.parametrize(
    ("script", "is_lost"),
    [
        ("for r in rows { r.n = r.n + 1; }", True),
        ("for r in rows { if r.n > 0 { r.a.push(1); } }", True),
        ("rows.for_each(|r| { r.n += 1; });", True),
        ('rows[0].get("a").push(1);', True),
        ("let r = rows[0]; r.n = 2;", True),
        ("fn grow(a) { a.push(1); } grow(rows);", True),
        ("for r in rows { r.n = 2; print(r); }", False),
        ("rows.map(|r| { r.n = 2; r });", False),
        ("for r in rows { for i in 0..2 { print(r.n); r.n += 1; } }", False),
        ("for r in rows { let show = || print(r); r.n = 2; show(); }", False),
        ("for r in rows { print(r.a.pop()); }", False),
        ("rows[0].n = 2; rows.push(1);", False),
    ],
)
def test_a_change_to_a_copy_that_is_never_read_gets_a_note(script, is_lost):
    outcome = Sandbox().run(f"let rows = [#{{n: 1, a: []}}];\n{script}")
    assert outcome.error is None
    assert outcome.note.startswith("line 2 changes only a copy") if is_lost else outcome.note is None


def test_reading_an_array_does_not_make_its_next_change_copy_it():
    """With a copy at each push, this would meet the time limit."""
    script = "let m = #{k: []}; for i in 0..300_000 { if m.k.len() >= 0 { m.k.push(i); } } m.k.len()"
    assert Sandbox().run(script).value == "300000"


def test_a_tested_comparison_keeps_its_value_and_its_place():
    script = "let seen = []; for i in 0..2 { seen.push([i < 1 || i > 5, i > 0 && i < 5]); } seen"
    assert Sandbox().run(script).value == "[[true, false], [false, true]]"
    assert Sandbox().run("for i in 0..2 {\n  if [i] < 1 { } }").error.startswith("line 2, column 10")
