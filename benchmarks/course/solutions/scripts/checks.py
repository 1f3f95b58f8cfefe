"""Five hidden cases for each program. Each has one input, so that every peer can make it one test."""

from grader import Program

clock, marks, words, shift = (Program(f"{name}.py") for name in ("clock", "marks", "words", "shift"))
WORDS = ["the", "The", "cat", "sat", "on", "a", "Mat", "mat", "dog", "ran"]

clock.example(stdin="17:05\n")
marks.example(stdin="1\n2\n")
words.example(stdin="a b A\n")
shift.example(stdin="abc\n", args=["1"])

times = ["9:30\n", "0:07\n", "12:00\n", "noon\n25:00\n13:45\n", "7:61\n23:59\n"]
for number, typed in enumerate(times, 1):
    name = f"case_{number}"
    clock.case(name, "Converts a time.", points=1, stdin=typed)
    marks.case(name, "Averages.", points=1, stdin=lambda rng: ["absent", *rng.integers(100, size=7)])
    words.case(name, "Counts.", points=1, stdin=lambda rng: map(" ".join, rng.choice(WORDS, (6, 8))))
    shift.case(
        name, "Shifts.", points=1, stdin=lambda rng: [" ".join(rng.choice(WORDS, 9))], args=[5 * number]
    )

clock.mistake("zero_hour", "What is the hour just after midnight?", replace=(" or 12", ""), hidden_only=True)
clock.mistake("short_minutes", "Minutes have two digits.", replace=("{minutes:02}", "{minutes}"))
marks.mistake("one_decimal", "Print two decimals.", replace=(".2f", ".1f"))
marks.mistake("never_ends", "When should the loop end?", replace=("        break", "        raise"))
words.mistake("keeps_case", "Capitals must not matter.", replace=(".lower()", ""))
shift.mistake("backwards", "Shift towards z.", replace=("+ step", "- step"))
