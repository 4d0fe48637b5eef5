"""Two questions that count for nothing, to try the runner and the stand-in on."""

from benchmarks.trial.question import Fact, Number, Questions, Truth
from benchmarks.trial.writing import write_lines, write_pdf

QUESTIONS = Questions()


@QUESTIONS.ask("labelling", "Each note is about an animal or a plant. How many are about an animal?")
def _(folder):
    facts = {"saw a fox": Fact("animal"), "an oak fell": Fact("plant"), "moss grew": Fact("plant")}
    write_lines(folder / "notes.txt", (f"On walk {n} {list(facts)[n % 3]}" for n in range(300)))
    return Truth([Number(100)], facts)


@QUESTIONS.ask("documents", "How many weeks do the voyages take in all?")
def _(folder):
    facts = {f"The crossing lasts {weeks * 7} days.": Fact(weeks, "week") for weeks in range(1, 6)}
    for number, sentence in enumerate(facts):
        write_pdf(folder / f"voyage-{number}.pdf", [["The sea was calm. " * 150], [sentence]])
    return Truth([Number(15)], facts)
