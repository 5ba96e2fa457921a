"""Numbers as models write them, in any script or in LaTeX, rewritten in the one notation that `numbers` parses."""

import re
import unicodedata
from collections.abc import Callable

from textgauge.text.characters import compiled

FACTORIAL = "‼"  # an exclamation mark inside a formula

_SIGNS = str.maketrans(
    dict.fromkeys("‐‑‒–—―﹘﹣－", "-")
    | dict.fromkeys("\u00a0\u2007\u2009\u200a\u202f\u3000\t", " ")
    | dict.fromkeys("\u200b\u200e\u200f\u061c\u2060\ufeff\r")
    | dict(zip("➖＋．／％٪٫٬⁄∕＝（）＄⋅∗✕～〜＜＞！＾", "−+./%%.,//=()$×××~~<>!^", strict=True))
)
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿˣ₀₁₂₃₄₅₆₇₈₉", "0123456789+-nx0123456789")
_COMMANDS = {
    **dict.fromkeys(("dfrac", "tfrac", "cfrac", "frac"), r"\frac "),
    **dict.fromkeys(("left", "right", "displaystyle", "rm", "bf", "large", "Large", "!", "$"), ""),
    **dict.fromkeys(("quad", "qquad", ",", ";", ":", " "), " "),
    **dict.fromkeys(("\\", "(", ")", "[", "]"), "$"),
    **dict.fromkeys(("rightarrow", "Rightarrow", "implies", "therefore", "to"), "→"),
    **dict.fromkeys(("ldots", "dots", "cdots"), "…"),
    **{"times": "×", "cdot": "×", "div": "÷", "pi": "π", "sqrt": "√", "pm": "±", "mp": "±", "%": "%", "sim": "~"},
    **{"le": "≤", "leq": "≤", "ge": "≥", "geq": "≥", "ne": "≠", "neq": "≠", "lt": "<", "gt": ">", "approx": "≈"},
    **{"circ": "°", "degree": "°", "Omega": "Ω", "mu": "μ", "euro": "€", "pounds": "£", "yen": "¥"},
}
_DASH_BETWEEN_WORDS = re.compile(r"(?<=[a-z]{2})[—―]|[—―](?=[a-z]{2})")
_WRAPPER_OR_BRACE = re.compile(
    r"(\\(?:boxed|fbox|mbox|text(?:bf|it|rm|normal)?|math(?:rm|bf|it|sf)|boldsymbol|bm|underline|num) ?\{)|\\.|[{}]"
)


def _unwrapped(text: str) -> str:
    """Without the LaTeX commands that only change how their argument looks."""
    wrappers: list[bool] = []  # for each open brace, whether it is a wrapper's

    def replacement(found: re.Match[str]) -> str:
        if found[1] or found[0] == "{":
            wrappers.append(bool(found[1]))
            return "$" if found[1] else "{"
        return "$" if found[0] == "}" and wrappers and wrappers.pop() else found[0]

    return _WRAPPER_OR_BRACE.sub(replacement, text)


def _command(found: re.Match[str]) -> str:
    return _COMMANDS.get(found[1], found[0])


def _vulgar_fraction(found: re.Match[str]) -> str:
    top, bottom = unicodedata.normalize("NFKC", found[0]).split("⁄")
    return rf"\frac{{{top}}}{{{bottom}}}"


_REWRITES: list[tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]]] = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?![0-9])\d", lambda found: str(unicodedata.decimal(found[0]))),
        (r"(?<=\d)，(?=\d{3}(?!\d))", ","),
        (r"[¼-¾⅐-⅞↉]", _vulgar_fraction),
        (r"([⁰¹²³⁴-⁹]{1,9})/([₀-₉]{1,9})", lambda found: rf"\frac{{{found[1]}}}{{{found[2]}}}".translate(_RAISED)),
        (r"[⁰¹²³⁴-⁹⁺⁻ⁿˣ]+", lambda found: f"^{{{found[0].translate(_RAISED)}}}"),
        (r"[₀-₉]+", lambda found: f"_{found[0].translate(_RAISED)}"),
        (r"<sup>([^<>]{1,20})</sup>", r"^{\1}"),
        (r"</?[A-Za-z][\w:]{0,30}(?: [\w-]{1,20}=[^<>]{0,80})?/?>|<\|\w{1,20}\|>", "\n"),
        (r"&minus;", "−"),
        (r"\{([,.])\}", r"\1"),
        # A dollar sign makes 5m five million, so it is noted before it goes with those that enclose formulas.
        (r"\\?\$(?= ?\d[\d.,]{0,30} ?(?:[kKmMbBT]|MM|mn)\b(?![$/^]))", "¤"),
        (r"\b(?:US|AU?|CA?|NZ|HK|R|S)\\?\$(?= ?\d)", "¤"),
        (r"(?<=[-−])\\[,; ]", ""),
        (r"\\([A-Za-z]+|.)", _command),
        (r"\^ ?(?:°|\{°\})", "°"),
        (r"(?<=\d)!(?=[$}])", FACTORIAL),
        (r"(?<=[\d)])( ?)\*\*\1(?=-?\d)", "^"),
        (r"(?<=[\d)*])( )\* (?=[\w(*√])|(?<=[\d)])\*(?=[\w(√])", "×"),
        (r"(?<![\d$])(\$+) ?- (?=\d)", r"\1-"),
        (r"(?<=\d)[*$`]++(?=\d)", "; "),
        (r"[*$`]+|(?<![\w}_])_++|(?<!_)_++(?![\w{])", ""),
        (r"(?i:\bsqrt|(?:the )?\bsquare root of )", "√"),
        (r"(?<![A-Za-z])pi\b", "π"),
        (r"∛", "√[3]"),
        (r"(?<=\d) squared\b", "^2"),
        (r"(?<=\d) cubed\b", "^3"),
        (r"百分之(-?[\d.]+)", r"\1%"),
        (r"(?<![\d.])(\d+)(?:分之|分の|분의 ?)(\d+)", r"\2/\1"),
        (r"(?<![\d,] )(?i:\b(?:minus|negative|menos|moins|meno|минус) )(?=\d)|(?:负|負|マイナス|零下)(?=\d)", "−"),
        (r"(?<=\S) {2,}", " "),
    )
]


def in_plain_notation(text: str) -> str:
    r"""
    >>> in_plain_notation(r"$\boxed{-\$7{,}250}$"), in_plain_notation("**５²**")
    ('-7,250', '5^{2}')
    """
    text = _DASH_BETWEEN_WORDS.sub("; ", text)
    text = _unwrapped(text.translate(_SIGNS).replace("~\\", " \\").replace("{~", "{ "))
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return compiled(r"\p{Sc}").sub("¤", text)
