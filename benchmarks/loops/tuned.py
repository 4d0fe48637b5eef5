"""The loops that the fast paths were tuned on. Most are adapted from model-written scripts in tests/cases."""

import math
import re
from datetime import datetime
from functools import cmp_to_key


def keys_made_of_numbers(log):
    """let c = #{}; for i in 0..log.len() { let k = "k" + (i % 97); c[k] = (c[k] ?? 0) + i; } c.len()"""
    c = {}
    for i in range(len(log)):
        k = "k" + str(i % 97)
        c[k] = c.get(k, 0) + i
    return len(c)


def lines_by_hour(log):
    """let counts = #{};
    for line in log {
        if line.len() < 15 { continue; }
        let h = line.sub_string(7, 2);
        if h in counts { counts[h] += 1; } else { counts[h] = 1; }
    }
    counts.len()"""
    counts = {}
    for line in log:
        if len(line) < 15:
            continue
        h = line[7:9]
        if h in counts:
            counts[h] += 1
        else:
            counts[h] = 1
    return len(counts)


def text_between_marks(log):
    """let seen = #{};
    for line in log {
        let p = line.index_of("sshd[");
        if p < 0 { continue; }
        let q = line.index_of("]", p);
        seen[line.sub_string(p + 5, q - p - 5)] = true;
    }
    seen.len()"""
    seen = {}
    for line in log:
        p = line.find("sshd[")
        if p < 0:
            continue
        q = line.find("]", p)
        seen[line[p + 5 : q]] = True
    return len(seen)


def field_among_names(log):
    """let n = 0;
    for line in log { let f = line.split(" "); if f[8] in ["root", "admin", "pi"] { n += 1; } }
    n"""
    n = 0
    for line in log:
        f = line.split(" ")
        if f[8] in ["root", "admin", "pi"]:
            n += 1
    return n


def first_and_last_time(log):
    """let lo = ""; let hi = "";
    for line in log {
        let ts = line[0..15];
        if lo == "" || ts < lo { lo = ts; }
        if hi == "" || ts > hi { hi = ts; }
    }
    lo + hi"""
    lo = hi = ""
    for line in log:
        ts = line[0:15]
        if lo == "" or ts < lo:
            lo = ts
        if hi == "" or ts > hi:
            hi = ts
    return lo + hi


def totals_from_captures(log):
    r"""let totals = #{};
    for line in log {
        let m = regex_captures("Failed password for (\w+) from \S+ port (\d+)", line);
        if m == () { continue; }
        totals[m[1]] = (totals[m[1]] ?? 0) + parse_int(m[2]);
    }
    totals.root"""
    totals = {}
    pattern = re.compile(r"Failed password for (\w+) from \S+ port (\d+)")
    for line in log:
        m = pattern.search(line)
        if m is None:
            continue
        totals[m[1]] = totals.get(m[1], 0) + int(m[2])
    return totals["root"]


def histogram_of_a_column(csv):
    """let counts = []; counts.pad(15, 0);
    for i in 1..csv.len() {
        let f = csv[i].split(",");
        if f.len() < 8 || f[5] == "" { continue; }
        counts[(parse_float(f[5]) / 10.0).floor().to_int()] += 1;
    }
    counts[3]"""
    counts = [0] * 15
    for i in range(1, len(csv)):
        f = csv[i].split(",")
        if len(f) < 8 or f[5] == "":
            continue
        counts[math.floor(float(f[5]) / 10.0)] += 1
    return counts[3]


def empty_cells(csv):
    """let empty = [0, 0, 0, 0, 0, 0, 0, 0];
    for line in csv {
        let f = line.split(",");
        for j in 0..empty.len() { if j >= f.len() || f[j] == "" { empty[j] += 1; } }
    }
    empty[6]"""
    empty = [0] * 8
    for line in csv:
        f = line.split(",")
        for j in range(len(empty)):
            if j >= len(f) or f[j] == "":
                empty[j] += 1
    return empty[6]


def sums_of_squares(rows):
    """let xs = rows.map(|r| r.price); let ys = rows.map(|r| r.qty.to_float());
    let sxy = 0.0; let sxx = 0.0;
    for i in 0..xs.len() { sxy += (xs[i] - 50.5) * (ys[i] - 5.0); sxx += (xs[i] - 50.5) ** 2; }
    (sxy + sxx).to_int()"""
    xs, ys = [r["price"] for r in rows], [float(r["qty"]) for r in rows]
    sxy = sxx = 0.0
    for i in range(len(xs)):
        sxy += (xs[i] - 50.5) * (ys[i] - 5.0)
        sxx += (xs[i] - 50.5) ** 2
    return int(sxy + sxx)


def trigrams(words):
    """let c = #{};
    for i in 0..words.len() - 2 {
        let k = `${words[i]} ${words[i+1]} ${words[i+2]}`;
        c[k] = (c[k] ?? 0) + 1;
    }
    c.len()"""
    c = {}
    for i in range(len(words) - 2):
        k = f"{words[i]} {words[i + 1]} {words[i + 2]}"
        c[k] = c.get(k, 0) + 1
    return len(c)


def busiest_window(rows):
    """let ts = rows.map(|r| r.id * 7 / 3); let j = 0; let best = 0;
    for i in 0..ts.len() { while ts[i] - ts[j] >= 60 { j += 1; } best = max(best, i - j + 1); }
    best"""
    ts = [r["id"] * 7 // 3 for r in rows]
    j = best = 0
    for i in range(len(ts)):
        while ts[i] - ts[j] >= 60:
            j += 1
        best = max(best, i - j + 1)
    return best


def longest_run(log):
    """let best = 0; let run = 0; let start = 0;
    for (i, line) in log.enumerate() {
        if line.contains("Failed") { run += 1; if run > best { best = run; start = i + 2 - run; } }
        else { run = 0; }
    }
    start"""
    best = run = start = 0
    for i, line in enumerate(log):
        if "Failed" in line:
            run += 1
            if run > best:
                best, start = run, i + 2 - run
        else:
            run = 0
    return start


def sort_by_comparator(rows):
    """let ev = [];
    for r in rows.take(rows.len() / 10) { ev.push([r.id * 7919 % 1000, r.qty]); }
    ev.sort(|a, b| if a[0] == b[0] { a[1] - b[1] } else { a[0] - b[0] });
    ev[-1][1]"""
    ev = []
    for r in rows[: len(rows) // 10]:
        ev.append([r["id"] * 7919 % 1000, r["qty"]])
    ev.sort(key=cmp_to_key(lambda a, b: a[1] - b[1] if a[0] == b[0] else a[0] - b[0]))
    return ev[-1][1]


def vowels(words):
    """let n = 0;
    for w in words { for c in w { if c == 'a' || c == 'e' || c == 'o' { n += 1; } } }
    n"""
    n = 0
    for w in words:
        for c in w:
            if c == "a" or c == "e" or c == "o":
                n += 1
    return n


def filter_and_sum(rows):
    """rows.filter(|r| r.paid == "card" && r.price > 20).map(|r| r.price * r.qty).sum().to_int()"""
    kept = [r for r in rows if r["paid"] == "card" and r["price"] > 20]
    return int(math.fsum([r["price"] * r["qty"] for r in kept]))


def revenue_by_day(rows):
    """let daily = #{};
    for r in rows { let d = r.time[..10]; daily[d] = daily.get(d, 0.0) + r.price * r.qty + (r.tip ?? 0.0); }
    daily["2024-01-01"].to_int()"""
    daily = {}
    for r in rows:
        d = r["time"][:10]
        daily[d] = daily.get(d, 0.0) + r["price"] * r["qty"] + (r["tip"] or 0.0)
    return int(daily["2024-01-01"])


def records_by_city(rows):
    """let by = #{};
    for r in rows {
        if !(r.city in by) { by[r.city] = #{n: 0, total: 0.0, tips: []}; }
        by[r.city].n += 1;
        by[r.city].total += r.price;
        if r.tip != () { by[r.city].tips.push(r.tip); }
    }
    by.Oslo.n"""
    by = {}
    for r in rows:
        if r["city"] not in by:
            by[r["city"]] = {"n": 0, "total": 0.0, "tips": []}
        by[r["city"]]["n"] += 1
        by[r["city"]]["total"] += r["price"]
        if r["tip"] is not None:
            by[r["city"]]["tips"].append(r["tip"])
    return by["Oslo"]["n"]


def visits_by_user(rows):
    """let last = #{}; let visits = #{};
    for r in rows {
        let t = parse_date(r.time);
        if !last.contains_key(r.user) || t - last[r.user] > 1800 { *visits.entry(r.user).or_insert(0) += 1; }
        last.insert(r.user, t);
    }
    visits.values().sum()"""
    last, visits = {}, {}
    for r in rows:
        t = datetime.fromisoformat(r["time"] + "Z").timestamp()
        if r["user"] not in last or t - last[r["user"]] > 1800:
            visits[r["user"]] = visits.get(r["user"], 0) + 1
        last[r["user"]] = t
    return sum(visits.values())


def bands_by_function(rows):
    """fn band(qty) { switch qty { 1 | 2 => "few", 3..7 => "some", _ => "many" } }
    let c = #{};
    for r in rows { let b = band(r.qty); c[b] = (c[b] ?? 0) + 1; }
    c.some"""

    def band(qty):
        return "few" if qty in (1, 2) else "some" if 3 <= qty < 7 else "many"

    c = {}
    for r in rows:
        b = band(r["qty"])
        c[b] = c.get(b, 0) + 1
    return c["some"]


def report_lines(rows):
    """let out = [];
    for r in rows { out.push(format("{:<8} {:>3} ", r.city, r.qty) + r.price.to_fixed(2) + ` #${r.id}`); }
    out.join("\\n").len()"""
    out = []
    for r in rows:
        out.append(f"{r['city']:<8} {r['qty']:>3} " + f"{r['price']:.2f}" + f" #{r['id']}")
    return len("\n".join(out))
