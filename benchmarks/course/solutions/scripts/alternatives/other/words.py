import fileinput

counts = {}
with fileinput.input() as lines:
    for word in "".join(lines).lower().split():
        counts[word] = counts.get(word, 0) + 1
for word, count in sorted(counts.items()):
    print(f"{word} {count}")
