"""Plays one question of the trial, or sums a set of them."""

import argparse
import json
import sys
from collections import Counter
from importlib import import_module
from pathlib import Path

from benchmarks.trial.engines import ENGINES
from benchmarks.trial.playing import play

PRICE_IN, PRICE_OUT = 2, 10  # Dollars a million tokens.
SETS = ("tune", "unseen", "practice")


def play_one(name: str, number: int, engine: str, player: str, folder: Path, records: Path) -> None:
    questions = import_module(f"benchmarks.trial.{name}").QUESTIONS
    if not 1 <= number <= len(questions):
        sys.exit(f"the questions of {name} are 1 to {len(questions)}")
    if folder.exists() and any(folder.iterdir()):
        sys.exit(f"{folder} holds an earlier run; name a new folder")
    for needed in (folder, records):
        needed.mkdir(parents=True, exist_ok=True)
    ending = "The trial's runner failed, and nothing was recorded."
    try:
        record = play(questions[number - 1], engine, player, folder.resolve())
        path = records / f"{name}-{number:02}-{engine}.json"
        path.write_text(json.dumps(record, indent=1), encoding="utf-8")
        ending = f"The run has ended. Its user was shown:\n{record['answer']}"
    finally:
        (folder / "done").write_text(ending, encoding="utf-8")


def figures(record: dict) -> Counter:
    sums = Counter(questions=1, right=int(record["right"]))
    for call in record["calls"]:
        cost = (call["tokens_in"] * PRICE_IN + call["tokens_out"] * PRICE_OUT) / 1e6
        sums.update({"in": call["tokens_in"], "out": call["tokens_out"], "cost": cost, call["by"]: 1})
        sums["root cost"] += cost if call["by"] == "root" else 0
    return sums


def show_sums(name: str, records: Path) -> None:
    def show(title: str, engine: str, sums: Counter) -> None:
        print(
            f"| {title} | {engine} | {sums['right']}/{sums['questions']} | {sums['root']} "
            f"| {sums['stand-in']} | {sums['player']} | {sums['in']:,} | {sums['out']:,} "
            f"| ${sums['cost']:.4f} | ${sums['root cost']:.4f} |"
        )

    print("| question | engine | right | turns | by stand-in | by player | in | out | cost | root's |")
    print("|---" * 10 + "|")
    totals = {engine: Counter() for engine in ENGINES}
    paths = sorted(records.glob(f"{name}-*.json"))
    played = Counter(path.stem.split("-")[1] for path in paths)
    for path in paths:
        _, number, engine = path.stem.split("-")
        record = json.loads(path.read_text(encoding="utf-8"))
        show(f"{number} {record['kind']}", engine, figures(record))
        if played[number] == len(ENGINES):
            totals[engine].update(figures(record))
    if totals["rlms"]:
        for engine, sums in totals.items():
            show("played on both", engine, sums)
        turns, cost, root = (
            totals["rlm"][key] / totals["rlms"][key] for key in ("root", "cost", "root cost")
        )
        print(f"\nrlm took {turns:.0%} of the turns and {cost:.0%} of the cost ({root:.0%} at the root).")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.trial", description=__doc__)
    commands = parser.add_subparsers(required=True)
    one = commands.add_parser("play", help="play one question on one engine")
    one.add_argument("name", choices=SETS)
    one.add_argument("number", type=int)
    one.add_argument("engine", choices=ENGINES)
    one.add_argument("--player", required=True, help="a command that is given FOLDER, and a prompt on stdin")
    one.add_argument(
        "--folder", required=True, type=Path, help="the player's folder; `done` is written there"
    )
    sums = commands.add_parser("sum", help="print the figures of a set")
    sums.add_argument("name", choices=SETS)
    for command, run in ((one, play_one), (sums, show_sums)):
        command.add_argument("--records", required=True, type=Path, help="the folder of marked runs")
        command.set_defaults(run=run)
    arguments = vars(parser.parse_args())
    arguments.pop("run")(**arguments)


if __name__ == "__main__":
    main()
