"""More loops that the fast paths were tuned on."""

import heapq
import json
import math
import re
import statistics
from collections import Counter
from datetime import datetime


def failures_by_address(log):
    """let fails = #{};
    for line in log {
        if !line.contains("Failed") { continue; }
        let ip = line.split(" from ")[1].split(" ")[0];
        fails[ip] = (fails[ip] ?? 0) + 1;
    }
    top(fails, 1)[0].count"""
    fails = {}
    for line in log:
        if "Failed" not in line:
            continue
        ip = line.split(" from ")[1].split(" ")[0]
        fails[ip] = fails.get(ip, 0) + 1
    return heapq.nlargest(1, fails.values())[0]


def seconds_of_the_day(log):
    """let total = 0;
    for line in log {
        let t = line.substring(7, 15).split(":");
        total += parse_int(t[0]) * 3600 + parse_int(t[1]) * 60 + parse_int(t[2]);
    }
    total"""
    total = 0
    for line in log:
        t = line[7:15].split(":")
        total += int(t[0]) * 3600 + int(t[1]) * 60 + int(t[2])
    return total


def users_of_each_address(log):
    """let users = #{};
    for line in log {
        let f = line.split_whitespace();
        if users[f[10]] == () { users[f[10]] = []; }
        if !users[f[10]].contains(f[8]) { users[f[10]].push(f[8]); }
    }
    users.values().filter(|u| u.len() > 5).len()"""
    users = {}
    for line in log:
        f = line.split()
        if f[10] not in users:
            users[f[10]] = []
        if f[8] not in users[f[10]]:
            users[f[10]].append(f[8])
    return len([u for u in users.values() if len(u) > 5])


def lines_with_a_keyword(log):
    """let keys = ["oracle", "guest", "denied"]; let n = 0;
    for line in log { let low = line.to_lower(); if keys.some(|k| low.contains(k)) { n += 1; } }
    n"""
    keys, n = ["oracle", "guest", "denied"], 0
    for line in log:
        low = line.lower()
        if any(k in low for k in keys):
            n += 1
    return n


def templates_of_lines(log):
    r"""count_by(log.take(log.len() / 5), |line| regex_replace("\d+", line, "N")).len()"""
    digits = re.compile(r"\d+")
    return len(Counter(digits.sub("N", line) for line in log[: len(log) // 5]))


def batches_by_size(log):
    """let batches = []; let current = "";
    for line in log {
        if current.len() + line.len() > 20000 { batches.push(current); current = ""; }
        current += line + "\\n";
    }
    batches.len()"""
    batches, current = [], ""
    for line in log:
        if len(current) + len(line) > 20000:
            batches.append(current)
            current = ""
        current += line + "\n"
    return len(batches)


def records_from_csv(csv):
    """let out = [];
    for line in csv {
        let c = line.split(',');
        out.push(#{city: c[2], qty: c[4].to_int(), price: c[5].to_float(), cash: c[7] == "cash"});
    }
    out.len()"""
    out = []
    for line in csv:
        c = line.split(",")
        out.append({"city": c[2], "qty": int(c[4]), "price": float(c[5]), "cash": c[7] == "cash"})
    return len(out)


def mean_of_filled_cells(csv):
    """let sum = 0.0; let n = 0;
    for line in csv {
        let cell = line.split(",")[6].trim();
        if cell.is_empty() { continue; }
        sum += parse_float(cell); n += 1;
    }
    (sum / n).to_fixed(3)"""
    total, n = 0.0, 0
    for line in csv:
        cell = line.split(",")[6].strip()
        if not cell:
            continue
        total += float(cell)
        n += 1
    return f"{total / n:.3f}"


def dearest_row(rows):
    """let best = (); let most = 0.0;
    for r in rows { let v = r.qty * r.price; if v > most { most = v; best = r; } }
    best.id"""
    best, most = None, 0.0
    for r in rows:
        v = r["qty"] * r["price"]
        if v > most:
            most, best = v, r
    return best["id"]


def cross_table(rows):
    """let table = #{};
    for r in rows {
        let key = `${r.city}|${r.paid}`;
        if key in table { table[key] += r.qty; } else { table[key] = r.qty; }
    }
    table["Oslo|card"]"""
    table = {}
    for r in rows:
        key = f"{r['city']}|{r['paid']}"
        if key in table:
            table[key] += r["qty"]
        else:
            table[key] = r["qty"]
    return table["Oslo|card"]


def medians_of_groups(rows):
    """let total = 0.0;
    for (city, group) in group_by(rows, |r| r.city) { total += median(group.map(|r| r.price)); }
    total.to_int()"""
    groups = {}
    for r in rows:
        groups.setdefault(r["city"], []).append(r)
    return int(sum(statistics.median([r["price"] for r in group]) for group in groups.values()))


def join_by_user(rows):
    """let home = #{};
    for r in rows { if !home.contains(r.user) { home[r.user] = r.city; } }
    let away = 0;
    for r in rows { if home[r.user] != r.city { away += 1; } }
    away"""
    home = {}
    for r in rows:
        if r["user"] not in home:
            home[r["user"]] = r["city"]
    away = 0
    for r in rows:
        if home[r["user"]] != r["city"]:
            away += 1
    return away


def ranking_by_two_keys(rows):
    """rows.filter(|r| r.tip != ()).sort_by(|r| [-r.qty, r.user])[0].id"""
    return sorted([r for r in rows if r["tip"] is not None], key=lambda r: (-r["qty"], r["user"]))[0]["id"]


def jumps_from_a_moving_mean(rows):
    """let mean = 50.0; let jumps = 0;
    for r in rows {
        if (r.price - mean).abs() > 40.0 { jumps += 1; }
        mean = 0.9 * mean + 0.1 * r.price;
    }
    jumps"""
    mean, jumps = 50.0, 0
    for r in rows:
        if abs(r["price"] - mean) > 40.0:
            jumps += 1
        mean = 0.9 * mean + 0.1 * r["price"]
    return jumps


def rows_of_a_quarter(rows):
    """let n = 0;
    for r in rows { if r.time >= "2024-04-01" && r.time < "2024-07-01" && r.qty % 2 == 1 { n += 1; } }
    n"""
    n = 0
    for r in rows:
        if r["time"] >= "2024-04-01" and r["time"] < "2024-07-01" and r["qty"] % 2 == 1:
            n += 1
    return n


def rows_by_weekday(rows):
    """count_by(rows.take(rows.len() / 5), |r| format_date(parse_date(r.time), "%a")).Mon"""
    return Counter(datetime.fromisoformat(r["time"]).strftime("%a") for r in rows[: len(rows) // 5])["Mon"]


def json_round_trip(rows):
    """let n = 0;
    for r in rows.take(rows.len() / 10) { n += parse_json(to_json(r)).qty; }
    n"""
    n = 0
    for r in rows[: len(rows) // 10]:
        n += json.loads(json.dumps(r))["qty"]
    return n


def entropy_of_words(words):
    """let stop = ["the", "on", "at", "it"]; let counts = #{};
    for word in words {
        let w = word.to_lower();
        if w.len() < 3 || stop.contains(w) { continue; }
        counts[w] = counts.get(w, 0) + 1;
    }
    let n = counts.values().sum().to_float(); let h = 0.0;
    for (w, c) in counts { h -= c / n * (c / n).ln(); }
    h.to_fixed(3)"""
    stop, counts = ["the", "on", "at", "it"], {}
    for word in words:
        w = word.lower()
        if len(w) < 3 or w in stop:
            continue
        counts[w] = counts.get(w, 0) + 1
    n, h = sum(counts.values()), 0.0
    for c in counts.values():
        h -= c / n * math.log(c / n)
    return f"{h:.3f}"


def common_prefixes(words):
    """fn shared(a, b) { let i = 0; while i < a.len() && i < b.len() && a[i] == b[i] { i += 1; } i }
    let total = 0;
    for i in 1..words.len() { total += shared(words[i - 1], words[i]); }
    total"""

    def shared(a, b):
        i = 0
        while i < len(a) and i < len(b) and a[i] == b[i]:
            i += 1
        return i

    total = 0
    for i in range(1, len(words)):
        total += shared(words[i - 1], words[i])
    return total


def kinds_of_words(words):
    """let short = 0; let named = 0; let long = []; let other = 0;
    for (w, i) in words {
        if w.len() <= 2 { short += 1; }
        else if w.starts_with("T") { named += 1; }
        else if w.len() >= 9 && !w.ends_with("s") { long.push(i + ": " + w); }
        else { other += 1; }
    }
    short + named * 2 + long.len() * 3 + other * 4"""
    short, named, long, other = 0, 0, [], 0
    for i, w in enumerate(words):
        if len(w) <= 2:
            short += 1
        elif w.startswith("T"):
            named += 1
        elif len(w) >= 9 and not w.endswith("s"):
            long.append(f"{i}: {w}")
        else:
            other += 1
    return short + named * 2 + len(long) * 3 + other * 4
