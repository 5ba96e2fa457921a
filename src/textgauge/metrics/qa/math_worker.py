"""The program that runs Math-Verify for `math_match`: a line of JSON in, and a line out, for each comparison.

It is a process of its own because no thread can be stopped inside a computation such as 9^9^9.
"""

import faulthandler
import json
import re
import sys
from functools import lru_cache
from typing import Any

import math_verify
import sympy

_USUAL_DECIMALS, _USUAL_DIGITS = 6, 15  # Math-Verify's
_FEWEST_DIGITS = 3  # to which a small decimal must agree
_LABELLED = re.compile(r"(?:\A|\n)(?:####|A:)[ \t]*([^\n]+?)\s*\Z")
_DELIMITER = re.compile(r"(?<!\\)\$|\\[(\[]|\\(?:boxed|fbox)|\n")
_COMMAND = re.compile(r"\\(?:text\w*|mathrm|mbox|begin|end) ?\{[^{}]*\}|\\[A-Za-z]+")
_PROSE = re.compile(r"[^\W\d]{3}|[^\W\d]{2} [^\W\d]|[^\x00-\u036f\u0370-\u03ff\u2200-\u22ff]")
_FORMULA = re.compile(r"[^\W\d]|[\\^(\[+*=<>]|, ")
_EXPONENT_FORM = re.compile(r"(-?[\d.]+)[eE]\+?(-?\d+)")


def _delimited(text: str) -> str:
    """Math-Verify finds nothing in a bare formula, and can take a worked solution's dollar signs for LaTeX."""
    if (labelled := _LABELLED.search(text)) and not _PROSE.search(_COMMAND.sub("", labelled[1])):
        text = labelled[1]
    text = text.strip()
    if number := _EXPONENT_FORM.fullmatch(text):  # as a float is written
        return rf"${number[1]} \times 10^{{{int(number[2])}}}$"
    is_bare = _FORMULA.search(text) and not _DELIMITER.search(text) and not _PROSE.search(_COMMAND.sub("", text))
    return f"${text}$" if is_bare else text


@lru_cache(1024)
def _parsed(text: str) -> list[Any]:
    """The final answer as an expression and as text, as far as either is found."""
    found: list[Any] = math_verify.parse(_delimited(text), parsing_timeout=None)
    return [answer for answer in found if not isinstance(answer, str) or answer.strip()]


def _leading_zeros(expression: Any) -> int:
    """After the point, in the smallest number that the expression holds."""
    zeros = 0
    for entry in expression if isinstance(expression, sympy.MatrixBase) else [expression]:
        for part in sympy.preorder_traversal(entry):
            if isinstance(part, sympy.Expr) and part.is_number:
                size = abs(part.evalf(5))
                if isinstance(size, sympy.Float) and size._prec > 1 and 0 < size < 1:  # a cancelled sum has no digits
                    zeros = max(zeros, int(-sympy.log(size) / sympy.log(10.0)))
    return zeros


def _are_equal(gold: list[Any], answer: list[Any]) -> bool:
    """Math-Verify calls all tiny numbers equal, and 10% equal to 10. So what it accepts is looked at again."""
    if not math_verify.verify(gold, answer, timeout_seconds=None):
        return False
    pair = gold[0], answer[0]
    if isinstance(pair[0], str) or isinstance(pair[1], str) or pair[0] == pair[1]:
        return True
    percent = sympy.UnevaluatedExpr(sympy.Rational(1, 100))
    has_percent = any(side.has(percent) for side in pair)
    plain = [side.xreplace({percent: percent.args[0]}) for side in pair]
    zeros = max(map(_leading_zeros, plain))
    if not has_percent and zeros + _FEWEST_DIGITS <= _USUAL_DECIMALS:
        return True
    decimals = max(_USUAL_DECIMALS, zeros + _FEWEST_DIGITS)
    digits = _USUAL_DIGITS + decimals - _USUAL_DECIMALS
    return bool(math_verify.verify(*plain, float_rounding=decimals, numeric_precision=digits, timeout_seconds=None))


def _spelled(parsed: list[Any]) -> str | None:
    if not parsed:
        return None
    has_percent = not isinstance(parsed[0], str) and parsed[0].has(sympy.UnevaluatedExpr)
    text = str(parsed[-1])
    return f"{text}%" if has_percent and "%" not in text else text


def compare(reply: str, reference: str) -> tuple[str | None, str | None, bool]:
    """The two answers as they were found, and whether they are equal."""
    answer, gold = _parsed(reply), _parsed(reference)
    return _spelled(answer), _spelled(gold), _are_equal(gold, answer)


def main() -> None:
    results, sys.stdout = sys.stdout, sys.stderr
    compare(r"$\frac{2x}{2}$", "$x$")  # the first one loads the parser, which is no example's time
    print("{}", file=results, flush=True)
    for line in sys.stdin:
        reply, reference, seconds = json.loads(line)
        faulthandler.dump_traceback_later(seconds, exit=True)  # its thread needs no interpreter lock
        result = compare(reply, reference)
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps(result), file=results, flush=True)


if __name__ == "__main__":
    main()
