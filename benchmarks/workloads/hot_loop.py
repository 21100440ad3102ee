"""The longest Collatz chain below a bound, in pure Python."""


def length(number):
    steps = 1
    while number != 1:
        number = number // 2 if number % 2 == 0 else 3 * number + 1
        steps += 1
    return steps


best = (0, 0)
for start in range(1, 300_000):
    best = max(best, (length(start), start))
print(best)
