"""Mark students' answers about the slope of a curve."""

import sympy

x = sympy.Symbol("x")
ANSWERS = {"Ana": "10", "Bo": "10.0", "Cy": "12", "Di": "20/2"}


def is_right(written, expected):
    answer = sympy.sympify(written)
    return answer == expected  # <- changes


curve = sympy.expand((x + 1) * (x + 3))
slope = sympy.diff(curve, x).subs(x, 3)
passed = [name for name, written in ANSWERS.items() if is_right(written, slope)]
print(f"slope of {curve} at 3 is {slope}; right: {passed}")
