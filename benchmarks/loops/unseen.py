"""Loops that were written after the tuning. Do not tune on them: write twenty more."""

import math
import re


def commonest_components(log):
    """let counts = #{};
    for line in log {
        let f = line.split(" ");
        if f.len() < 5 { continue; }
        let c = f[4];
        if c.ends_with(":") { c = c.sub_string(0, c.len() - 1); }
        if c in counts { counts[c] += 1; } else { counts[c] = 1; }
    }
    let arr = [];
    for k in counts.keys() { arr.push(#{ name: k, n: counts[k] }); }
    arr.sort(|a, b| b.n - a.n);
    `${arr[0].name}=${arr[0].n}, ${arr[1].name}=${arr[1].n}`"""
    counts = {}
    for line in log:
        f = line.split(" ")
        if len(f) < 5:
            continue
        c = f[4]
        if c.endswith(":"):
            c = c[:-1]
        if c in counts:
            counts[c] += 1
        else:
            counts[c] = 1
    arr = []
    for k in sorted(counts):
        arr.append({"name": k, "n": counts[k]})
    arr.sort(key=lambda a: -a["n"])
    return f"{arr[0]['name']}={arr[0]['n']}, {arr[1]['name']}={arr[1]['n']}"


def counts_in_numeric_order(csv):
    """let counts = #{};
    for line in csv {
        line.trim();
        if line == "" { continue; }
        let parts = line.split(",");
        let n = parts[parts.len() - 4];
        if n in counts { counts[n] += 1; } else { counts[n] = 1; }
    }
    let nums = counts.keys().map(|k| parse_int(k));
    nums.sort(|a, b| a - b);
    let out = "";
    for n in nums {
        if out != "" { out += ", "; }
        let k = n.to_string();
        out += `${k}=${counts[k]}`;
    }
    out"""
    counts = {}
    for line in csv:
        line = line.strip()
        if line == "":
            continue
        parts = line.split(",")
        n = parts[-4]
        if n in counts:
            counts[n] += 1
        else:
            counts[n] = 1
    nums = [int(k) for k in counts]
    nums.sort()
    out = ""
    for n in nums:
        if out != "":
            out += ", "
        k = str(n)
        out += f"{k}={counts[k]}"
    return out


def totals_by_outcome(log):
    """let totals = #{};
    for line in log {
        let parts = line.split(": ");
        if parts.len() < 2 { continue; }
        let method = parts[parts.len() - 1].split(" ")[0];
        let size = parse_int(line.split(" port ")[1].split(" ")[0]);
        if method in totals { totals[method] += size; } else { totals[method] = size; }
    }
    let keys = totals.keys();
    keys.sort();
    let out = "";
    for k in keys {
        if out != "" { out += ", "; }
        out += `${k}=${totals[k]}`;
    }
    out"""
    totals = {}
    for line in log:
        parts = line.split(": ")
        if len(parts) < 2:
            continue
        method = parts[-1].split(" ")[0]
        size = int(line.split(" port ")[1].split(" ")[0])
        if method in totals:
            totals[method] += size
        else:
            totals[method] = size
    out = ""
    for k in sorted(totals):
        if out != "":
            out += ", "
        out += f"{k}={totals[k]}"
    return out


def percentile_of_a_field(log):
    """let lens = log.map(|l| parse_int(l.split(" port ")[1].split(" ")[0]));
    lens.sort();
    lens[lens.len() * 95 / 100]"""
    lens = [int(line.split(" port ")[1].split(" ")[0]) for line in log]
    lens.sort()
    return lens[len(lens) * 95 // 100]


def busiest_host(log):
    """let counts = #{};
    for line in log {
        let p = line.index_of("from ");
        if p < 0 { continue; }
        let host = line.sub_string(p + 5).split(" ")[0];
        host.trim();
        if host == "" { continue; }
        if host in counts { counts[host] += 1; } else { counts[host] = 1; }
    }
    let best = "";
    let best_n = 0;
    for k in counts.keys() {
        if counts[k] > best_n { best = k; best_n = counts[k]; }
    }
    `${best}=${best_n}`"""
    counts = {}
    for line in log:
        p = line.find("from ")
        if p < 0:
            continue
        host = line[p + 5 :].split(" ")[0]
        host = host.strip()
        if host == "":
            continue
        if host in counts:
            counts[host] += 1
        else:
            counts[host] = 1
    best, best_n = "", 0
    for k in sorted(counts):
        if counts[k] > best_n:
            best, best_n = k, counts[k]
    return f"{best}={best_n}"


def parts_that_differ(csv):
    """let count = 0;
    for i in 1..csv.len() {
        let f = csv[i].split(",");
        if f.len() < 2 { continue; }
        if f[1].sub_string(5, 2) != f[1].sub_string(8, 2) { count += 1; }
    }
    count.to_string()"""
    count = 0
    for i in range(1, len(csv)):
        f = csv[i].split(",")
        if len(f) < 2:
            continue
        if f[1][5:7] != f[1][8:10]:
            count += 1
    return str(count)


def deviation_of_a_column(csv):
    """let xs = csv.map(|l| parse_float(l.split(",")[5]));
    let mean = xs.sum() / xs.len();
    let variance = xs.map(|x| (x - mean) * (x - mean)).sum() / xs.len();
    variance.sqrt().to_fixed(3)"""
    xs = [float(line.split(",")[5]) for line in csv]
    mean = sum(xs) / len(xs)
    variance = sum((x - mean) * (x - mean) for x in xs) / len(xs)
    return f"{math.sqrt(variance):.3f}"


def rates_by_class(csv):
    """let rows = csv.map(|l| l.split(","));
    let out = [];
    for c in ["1", "2", "3"] {
        let group = rows.filter(|r| r[4] == c);
        let survived = group.filter(|r| r[7] == "card").len();
        let rate = survived * 100.0 / group.len();
        out.push(`${c}=${rate.to_fixed(1)}`);
    }
    out.join(", ")"""
    rows = [line.split(",") for line in csv]
    out = []
    for c in ["1", "2", "3"]:
        group = [r for r in rows if r[4] == c]
        survived = len([r for r in group if r[7] == "card"])
        rate = survived * 100.0 / len(group)
        out.append(f"{c}={rate:.1f}")
    return ", ".join(out)


def fine_labels_of_coarse_ones(log):
    """let seen = #{};
    let counts = #{};
    for line in log {
        let label = line.split(" ")[2];
        if !label.contains(":") || seen.contains_key(label) { continue; }
        seen[label] = true;
        let coarse = label.split(":")[0];
        counts[coarse] = (counts[coarse] ?? 0) + 1;
    }
    let keys = counts.keys();
    keys.sort(|a, b| counts[b] - counts[a]);
    `${keys[0]}=${counts[keys[0]]}`"""
    seen, counts = set(), {}
    for line in log:
        label = line.split(" ")[2]
        if ":" not in label or label in seen:
            continue
        seen.add(label)
        coarse = label.split(":")[0]
        counts[coarse] = counts.get(coarse, 0) + 1
    keys = sorted(counts, key=lambda k: -counts[k])
    return f"{keys[0]}={counts[keys[0]]}"


def mentions_by_section(log):
    r"""let counts = #{};
    let current = "";
    for raw in log {
        let line = raw.trim();
        if regex_match("^Dec \\d+ \\d+:00:00 ", line) {
            current = line;
        } else if current != "" && line.contains("oracle") {
            counts[current] = (counts[current] ?? 0) + 1;
        }
    }
    let keys = counts.keys();
    keys.sort(|a, b| counts[b] - counts[a]);
    counts[keys[0]]"""
    counts, current = {}, ""
    heading = re.compile(r"^Dec \d+ \d+:00:00 ")
    for raw in log:
        line = raw.strip()
        if heading.search(line):
            current = line
        elif current != "" and "oracle" in line:
            counts[current] = counts.get(current, 0) + 1
    keys = sorted(counts, key=lambda k: -counts[k])
    return counts[keys[0]]


def span_by_sorting(log):
    """let ts = log.filter(|l| l.len() >= 15).map(|l| l.substring(0, 15));
    ts.sort();
    `${ts[0]} to ${ts[ts.len() - 1]}`"""
    ts = [line[:15] for line in log if len(line) >= 15]
    ts.sort()
    return f"{ts[0]} to {ts[-1]}"


def ranked_values_of_a_column(csv):
    """let counts = #{};
    for i in 1..csv.len() {
        let f = csv[i].split(",");
        if f.len() < 8 || f[2] == "" { continue; }
        counts[f[2]] = (counts[f[2]] ?? 0) + 1;
    }
    let keys = counts.keys();
    keys.sort(|a, b| counts[b] - counts[a]);
    keys.map(|k| `${k}=${counts[k]}`).join(", ")"""
    counts = {}
    for i in range(1, len(csv)):
        f = csv[i].split(",")
        if len(f) < 8 or f[2] == "":
            continue
        counts[f[2]] = counts.get(f[2], 0) + 1
    keys = sorted(counts, key=lambda k: (-counts[k], k))
    return ", ".join(f"{k}={counts[k]}" for k in keys)


def numbered_batches(words):
    r"""let first = 0;
    let other = 0;
    let i = 0;
    while i < words.len() {
        let batch = words.extract(i, 5);
        let prompt = "Reply with one line per question.\n\n";
        for j in 0..batch.len() {
            prompt += `${j + 1}. ${batch[j]}` + "\n";
        }
        for l in prompt.to_lower().split("\n") {
            if l.contains("th") {
                first += 1;
            } else if l.contains("er") {
                other += 1;
            }
        }
        i += 5;
    }
    `first: ${first}, other: ${other}`"""
    first = other = i = 0
    while i < len(words):
        batch = words[i : i + 5]
        prompt = "Reply with one line per question.\n\n"
        for j in range(len(batch)):
            prompt += f"{j + 1}. {batch[j]}\n"
        for line in prompt.lower().split("\n"):
            if "th" in line:
                first += 1
            elif "er" in line:
                other += 1
        i += 5
    return f"first: {first}, other: {other}"


def list_of_verified_answers(log):
    r"""let verified = [];
    for line in log {
        if line == "" { continue; }
        let q = line.sub_string(16);
        let answer = line.sub_string(6, 10);
        answer.trim();
        let check = "Question: " + q + "\nProposed answer: " + answer + "\nReply only yes or no.";
        if check.to_lower().contains("accepted") {
            verified.push(#{ question: q, answer: answer });
        }
    }
    let out = `${verified.len()} verified answers:` + "\n";
    for v in verified {
        out += "- " + v.question + " -> " + v.answer + "\n";
    }
    out.len()"""
    verified = []
    for line in log:
        if line == "":
            continue
        q = line[16:]
        answer = line[6:16]
        answer = answer.strip()
        check = "Question: " + q + "\nProposed answer: " + answer + "\nReply only yes or no."
        if "accepted" in check.lower():
            verified.append({"question": q, "answer": answer})
    out = f"{len(verified)} verified answers:\n"
    for v in verified:
        out += "- " + v["question"] + " -> " + v["answer"] + "\n"
    return len(out)


def total_of_matching_rows(csv):
    """let total = 0.0;
    for line in csv {
        let f = line.split(",");
        if f.len() < 8 { continue; }
        if f[7] == "card" { total += parse_float(f[5]); }
    }
    total.round().to_int().to_string()"""
    total = 0.0
    for line in csv:
        f = line.split(",")
        if len(f) < 8:
            continue
        if f[7] == "card":
            total += float(f[5])
    return str(round(total))


def heads_of_matching_lines(log):
    r"""let out = [];
    for b in log {
        if regex_match("password for (invalid user )?(root|admin) ", b) && !b.contains("Accepted") {
            let n = b.split("[")[0]; out.push(n);
        }
    }
    out.join("\n").len()"""
    out = []
    pattern = re.compile(r"password for (invalid user )?(root|admin) ")
    for b in log:
        if pattern.search(b) and "Accepted" not in b:
            n = b.split("[")[0]
            out.append(n)
    return len("\n".join(out))


def groups_of_cleaned_text(log):
    r"""let c = [];
    for p in log.take(log.len() / 5) {
        let q = regex_replace("\s+", p, " ");
        if !regex_match("password for guest|^ ?MASTER SERV|^ ?$", q) {
            c.push(#{f: p.sub_string(7,5), q: regex_replace("^.*\]: | from .*", q, "")});
        }
    }
    let g = group_by(c, |x| x.q);
    let out = [];
    for k in g.keys().take(70) { out.push(`${k} ${g[k].map(|x| x.f).take(12).join(",")}`); }
    out.join("\n")"""
    spaces, ends = re.compile(r"\s+"), re.compile(r"^.*\]: | from .*")
    skip = re.compile(r"password for guest|^ ?MASTER SERV|^ ?$")
    c = []
    for p in log[: len(log) // 5]:
        q = spaces.sub(" ", p)
        if not skip.search(q):
            c.append({"f": p[7:12], "q": ends.sub("", q)})
    g = {}
    for x in c:
        g.setdefault(x["q"], []).append(x)
    out = []
    for k in sorted(g)[:70]:
        out.append(f"{k} {','.join([x['f'] for x in g[k]][:12])}")
    return "\n".join(out)


def weights_of_labels(rows):
    """let l=rows.map(|x| x.paid);
    let c=#{card:0,cash:0};
    for i in 0..rows.len() {c[l[i]]+=rows[i].qty;}
    `card ${c.card}, cash ${c.cash}`"""
    labels = [x["paid"] for x in rows]
    c = {"card": 0, "cash": 0}
    for i in range(len(rows)):
        c[labels[i]] += rows[i]["qty"]
    return f"card {c['card']}, cash {c['cash']}"


def check_for_odd_rows(rows):
    """if rows.some(|x| (x.paid != "cash" && x.paid != "card") || x.city == "" || x.user.starts_with("3")) {
        "odd"
    } else { `${rows[0].city}: ${rows[0].qty}. Next is ${rows[1].city}.` }"""
    if any(
        (x["paid"] != "cash" and x["paid"] != "card") or x["city"] == "" or x["user"].startswith("3")
        for x in rows
    ):
        return "odd"
    return f"{rows[0]['city']}: {rows[0]['qty']}. Next is {rows[1]['city']}."


def rows_in_a_sentence(rows):
    """let all = rows.map(|x| `${x.city} ${x.qty}`).join(", ");
    let w = rows.map(|x| `${x.city} ${x.id}`).join(", ");
    `At least ${rows.map(|x| x.qty).sum()}; ${rows[0].city} has the most (${all}). Counts: ${w}.`.len()"""
    every = ", ".join(f"{x['city']} {x['qty']}" for x in rows)
    w = ", ".join(f"{x['city']} {x['id']}" for x in rows)
    total = sum(x["qty"] for x in rows)
    return len(f"At least {total}; {rows[0]['city']} has the most ({every}). Counts: {w}.")
