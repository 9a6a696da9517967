"""Ordinary interpreted work, for as many rounds as the argument says."""

import sys


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def count_words() -> list[tuple[str, int]]:
    counts: dict[str, int] = {}
    for i in range(200_000):
        key = str(i % 1000)
        counts[key] = counts.get(key, 0) + i
    return sorted(counts.items())


for _ in range(int(sys.argv[1])):
    count_words()
    fibonacci(26)
