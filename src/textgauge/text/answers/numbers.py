"""The numbers in a text. Each is read whole, or is said to be unreadable: a part of one is never a number.

Notation is read (fractions, powers, roots, scale words), but arithmetic is not done: `6 × 7` does not say 42.
"""

import math
import re
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from textgauge.text.answers.notation import FACTORIAL, in_plain_notation

_Value: TypeAlias = Fraction | float  # a float once π or a root has come into it

_MOST_DIGITS = 1000
_MOST_BITS = 8000
_DEEPEST = 8
_ROUNDING = Fraction(1, 10**12)  # no decimal is 1/3 or √2, so one that agrees to 12 digits stands for it
_LOOK = 24  # characters before a number that tell whether it stands alone

_SCALE_WORDS = {
    12: "dozen|dutzend|douzaines?|docenas?",
    10**2: "hundred|hundert|ร้อย",
    10**3: "thousand|tausend|tsd|mille|mil|mila|duizend|tysi[ąę]c[ey]?|tys|тысяч[аиу]?|тыс|тисяч[аі]?|ribu|nghìn|ngàn"
    "|bin|elfu|ह[जज़]\u093c?ार|হাজার|[أا]لف|آلاف|هزار|พัน",
    10**4: "หมื่น",
    10**5: "lakhs?|lacs?|लाख|লাখ|লক্ষ|แสน",
    10**6: "millions?|millionen|mio|mln|mn|mill[oó]n|millones|milh(?:ão|ões)|milion[eiy]?|milionów|miljoen|milyon"
    "|м[иі]лл?ь?[ий]он(?:а|ов|и|ів)?|млн|juta|triệu|मिलियन|مليون|ملايين|میلیون|ล้าน",
    10**7: "crores?|करो[डड़]\u093c?|কোটি",
    10**9: "billions?|bn|milliarden?|mrd|milliards?|miliard[iyo]?|miliardów|mld|miljard|bilh(?:ão|ões)|milyar|miliar"
    "|миллиард(?:а|ов)?|млрд|t[ỷỉ]|अरब|مليار(?:ات)?|میلیارد",
    10**12: "trillions?|tn|billionen|billón|billones|trilh(?:ão|ões)|trilyon|triliun|триллион(?:а|ов)?|трлн|تريليون",
    10**15: "quadrillions?",
}
_SCALE_SIGNS = {
    10: "十|십",
    10**2: "百(?![分帕])|백",
    10**3: "千(?![克米瓦焦卡帕伏赫字牛升欧兆])|천",  # not the kilo- of a unit
    10**4: "万|萬|만(?![큼약])",
    10**8: "亿|億|억",
    10**12: "兆(?![瓦赫帕字焦欧比])|조(?![각항])",
}
_SCALES = [*_SCALE_WORDS, *_SCALE_SIGNS]
_SCALE = re.compile(
    "[ -]?(?:"
    + "|".join(rf"({words})(?![^\W\d\u0e00-\u0e7f])" for words in _SCALE_WORDS.values())
    + "".join(f"|({signs})" for signs in _SCALE_SIGNS.values())
    + ")",
    re.I,
)
_MONEY_SCALES = {"k": 10**3, "m": 10**6, "mm": 10**6, "b": 10**9, "t": 10**12}
_MONEY_SCALE = re.compile(r" ?(mm|[kmbt])\b", re.I)
_THOUSANDS_LETTER = re.compile(r"k\b")  # 5K and 5M may be kelvin and molar, so they need a currency
_CURRENCY_FOLLOWS = re.compile(r" ?(?:mm|[kmbt]) ?(?:¤|USD|EUR|GBP|dollars|euros)", re.I)

_UNIT = (
    r"(?:[kcdmnpμµMGT]?(?:m|g|s|[lL]|Hz|W|Wh|J|N|V|A|Pa|eV|Ω|mol)|[kKMGT]i?[Bb]|[hdCFt]|in|ft|yd|mi|lbs?|oz|hr|cc|[кcсм]?м"
    r"|sec|min|px|pt|st|nd|rd|th|[ap]m|[AP]M|(?:kilo|centi|milli)?met(?:er|re)s?|units?|inch(?:es)?|feet|miles?)"
)
_LETTER = r"[A-Za-zÀ-ÖØ-öø-ɏͰ-ԯ]"  # of the scripts in which a name can run into a number
_VARIABLE = rf"(?<!{_LETTER})[A-Za-zα-ω](?!{_LETTER}|['’]\w)"
_OPERAND = rf"(?:[-−¤(]{{0,3}}\.?\d|[π√\\{{]|(?![aAI] [a-z]){_VARIABLE})"
_FUNCTION = r"\b(?:a?(?:sin|cos|tan)h?|cot|log|ln|exp|abs|floor|ceil|cbrt|mod)"

_NUMERAL = re.compile(r"\d{1,3}(?: \d{3}(?!\d))++(?:[.,]\d+)*+|\d+(?:[.,]\d+|['’_]\d{3}(?!\d))*+|\.\d+(?:[.,]\d+)*+")
_POINT_DECIMAL = re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[, '’_]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d+)?")
_COMMA_DECIMAL = re.compile(r"(?:\d+|[1-9]\d{0,2}(?:[. '’]\d{3})+)(?:,\d+)?")
_EXPONENT = re.compile(r"[eE]([-−+]?\d+)")
_SIGN = re.compile(r" ?([-−+]) ?")
_PROPER_FRACTION = re.compile(
    r" ?\\frac ?(?:\{(\d{1,9})\} ?\{(\d{1,9})\}|(\d)(\d))| (?:and )?(\d{1,9})/(\d{1,9})(?!\d)"
)
_AND_A_HALF = re.compile(r" and (?:a|one)[ -]half\b")
_TIMES = re.compile(r" ?[×·x] ?(?=10 ?\^|[π√])| ?(?=[π√])")
_OVER = re.compile(r" ?/ ?(?=[-−]?[\d(π√{])")
_POWER = re.compile(r" ?\^ ?")
_ROOT = re.compile(r"√ ?(?:\[(\d)\] ?)?")
_FRACTION = re.compile(r"\\frac ?")
_TWO_DIGITS = re.compile(r"(\d) ?(\d)")
_SPACE = re.compile(" ?")
_OPENS = re.compile(r"[({] ?")
_CLOSES = re.compile(r" ?[)}]")
_PI = re.compile("π")
_PERCENT = re.compile(r" ?(?:%|(?i:per ?cent|prozent|por ciento|pour cent)\b)")
_SMALLER_PART = re.compile(r" ?(\d{1,4}(?:,\d{3})?)(?![\d.,]\d)")

# What a scan stops at. The digits of a name (COVID-19, H2O) and the power of a unit (cm^2) are no numbers.
_CODE = "(?:USD|EUR|GBP|INR|JPY|CNY|RMB|CHF|Rs|Rp)"
_LANDMARK = re.compile(
    rf"(?P<passed>(?<!{_LETTER})(?:(?:{_UNIT}|[米K])\^(?:-?\d|[{{(]-?\d[)}}])(?!\d)"
    rf"|(?!{_CODE}-?\d|{_FUNCTION}\d)(?:{_LETTER}{{2,}}+-|{_LETTER}++(?:_\{{?)?)\d(?:{_LETTER}|[.-]?\d)*+))"
    rf"|(?<![\d.])(?<!{_LETTER})\.\d|\d|[π√]|\\frac|\((?=[^()\n]{{1,40}}\) ?(?:\^|/ ?\d))"
)
# These look at the few characters before a number.
_SIGN_BEFORE = re.compile(
    rf"(?:(?<![\d)}}%-])(?<!{_LETTER})(?<![\d}}%] )(?:[-−+]|(?:−|(?<=[={{(])-|(?<== )-) )(?:[A-Z]{{0,3}}¤ ?|{_CODE} ?)?"
    r"|(?:(?<=¤)|(?<=[A-Z]{3}))[-−])\Z"
)
_CURRENCY_BEFORE = re.compile(rf"(?:¤|{_CODE}) ?[-−]?\Z")
_JOINED_BEFORE = re.compile(
    rf"(?:[\^±∓×÷≠≤≥√_]|<=?|!=|(?<=[^-=\n])>=?|\\[A-Za-z]+(?:_\{{?\w+\}}?)?|{_FUNCTION}|(?:[\d)}}%]|{_VARIABLE}) ?[+/]"
    rf"|(?:[\d}}%]|{_VARIABLE}) ?[-−]|\)[-−]|{_VARIABLE}(?=\()|(?i:\b(?:half|third|quarter|root) of|\btwice|\bis -))"
    r" ?[({]{0,3}¤?\Z|(?:\A>=?|\d[-−~] )\Z"
)
_JOINED_AFTER = re.compile(
    rf"[\^_{FACTORIAL}]| ?[±∓÷√π]| ?\\[A-Za-z]|\.\\|[%°]? ?(?:[-−+×·~]|(?:to|plus|minus|times|x)(?= ?-?\d)) ?{_OPERAND}"
    rf"| ?/ ?(?!{_UNIT}\b){_VARIABLE}|:\d|\+(?!\w)|\((?:\d|{_VARIABLE})| ?{_FUNCTION}[ (]{{1,2}}\d"
    r"|[‰‱割\u0305\u0307]|[多余几][万亿千百]"
    rf"|(?!(?:{_UNIT}|er|re)(?!{_LETTER}))[A-Za-zα-ω]{{1,2}}(?!{_LETTER})| (?!{_UNIT}\b){_VARIABLE}\^|[hm°'′] ?\d"
    r"|[ -](?i:halves|thirds|fourths|fifths|eighths|tenths|hundredths|thousandths|factorial|to the (?:power|\d))\b"
)
_EXCLAIMED = re.compile(r"!+(?:\s*\Z|\s+[^\sa-z\d=+×/-]|[\"”’')]| ?\n)")
_PROSE_BEFORE = re.compile(r"[^\W\d][,:：]? ?¤?\Z")
_TERM_BEFORE = re.compile(rf"(?![aAI]){_VARIABLE} \Z")
_FORMULA = re.compile(r"[π√^\\]")
_FACTOR_AFTER = re.compile(rf" (?![aAI] |{_UNIT}\b|K\b){_VARIABLE}")
_GOES_ON = re.compile(r"\.\.\.|…")
_REST = re.compile(
    r"(?: ?[-−+×·/~^÷±:] ?| to (?=-?\d)| ?\\frac ?|[.,](?=[\d\\])|[!-+/-9A-~‼π√¤\u0305\u0307]|\.\.\.|…)*+"
)
_BRACKETED_PAIR = re.compile(r"[(\[]-?\d+,\d+[)\]]")


class Number(NamedTuple):
    text: str  # how it is written, without markup
    value: Fraction | None  # None if it cannot be read; of 50%, it is 50
    percent: bool = False
    exact: bool = True  # false if no decimal can spell it, as for 1/3 and √2


class _UnreadableError(Exception):
    pass


def numbers_in(text: str) -> list[Number]:
    r"""Each number in the text, in order. It takes time in proportion to the text.

    >>> [float(number.value) for number in numbers_in(r"-\$1,200.50, then 2½ and 1.5 × 10^3 cm^2")]
    [-1200.5, 2.5, 1500.0]
    >>> numbers_in("3-5 days")
    [Number(text='3-5', value=None, percent=False, exact=True)]
    """
    if text.isascii() and text.isdigit() and len(text) <= _MOST_DIGITS:  # most final answers
        return [Number(text, Fraction(int(text)))]
    return list(_scan(in_plain_notation(text).strip()))


def only_number(text: str) -> Number | None:
    """The number that a text states, perhaps more than once. None if it has none, several, or one that is unreadable.

    >>> only_number("5 million, that is 5,000,000").value, only_number("3 or 4"), only_number("2^{x}")
    (Fraction(5000000, 1), None, None)
    """
    found = numbers_in(text)
    values = {number.value for number in found}
    return found[0] if len(values) == 1 and None not in values else None


def is_near(number: Number, wanted: Number, tolerance: float = 0, *, relative: bool = False) -> bool:
    """Both must be readable. With `relative`, the tolerance is a share of `wanted`."""
    assert number.value is not None
    assert wanted.value is not None
    if not tolerance and number.exact and wanted.exact:
        return number.value == wanted.value
    allowed = Fraction(repr(tolerance)) * (abs(wanted.value) if relative else 1)
    if not (number.exact and wanted.exact):
        allowed += _ROUNDING * abs(wanted.value)
    return abs(number.value - wanted.value) <= allowed


def _scan(text: str) -> Iterator[Number]:
    position = 0
    while landmark := _LANDMARK.search(text, position):
        if landmark["passed"]:
            position = landmark.end()
            continue
        parser = _Parser(text, landmark.start())
        sign = _SIGN_BEFORE.search(text, max(landmark.start() - _LOOK, position), landmark.start())
        start = sign.start() if sign else landmark.start()
        try:
            value = parser.quantity()
            if not _stands_alone(text, start, parser.position):
                raise _UnreadableError
        except (_UnreadableError, ZeroDivisionError, OverflowError):
            rest = _REST.match(text, max(parser.position, landmark.end()))
            assert rest is not None
            position = rest.end()
            yield Number(text[start:position].replace("¤", "").strip(), None)
            continue
        percent = parser.take(_PERCENT) is not None
        position = parser.position
        signed = -value if sign and "+" not in sign[0] else value
        exact = isinstance(value, Fraction) and pow(10, _MOST_BITS, value.denominator) == 0
        yield Number(text[start:position].replace("¤", ""), Fraction(signed), percent, exact)


def _stands_alone(text: str, start: int, end: int) -> bool:
    """Whether what was read is all of the number, and no part of a formula or a range."""
    before, spelled = text[max(start - _LOOK, 0) : start], text[start:end]
    if text.startswith("!", end) and not (_EXCLAIMED.match(text, end) and _PROSE_BEFORE.search(before)):
        return False
    return not (
        _JOINED_BEFORE.search(before)
        or _JOINED_AFTER.match(text, end)
        or (spelled[0] in "-−+" and _TERM_BEFORE.search(before))  # x -5
        or (_FORMULA.search(spelled) and _FACTOR_AFTER.match(text, end))  # 2π r
        or before.endswith(tuple("十百千万亿"))  # the rest is in Chinese numerals
        or ("." in spelled and _GOES_ON.match(text, end))  # 0.333…
        or (before and _BRACKETED_PAIR.match(text, start - 1) and not _POINT_DECIMAL.fullmatch(spelled))  # (3,4)
        or (before == "- " and end == len(text))  # a minus sign, or a list's
        or (before.endswith("|") and spelled[0] in "-−" and text.startswith("|", end))
    )


def _decimal(numeral: str) -> Fraction:
    """Where either mark could be the decimal one, as in 1,234 and 1.234, the point is."""
    if len(numeral) > _MOST_DIGITS:
        raise _UnreadableError
    if _POINT_DECIMAL.fullmatch(numeral):
        return Fraction(re.sub(r"[^\d.]", "", numeral))
    if _COMMA_DECIMAL.fullmatch(numeral):
        return Fraction(re.sub(r"[^\d,]", "", numeral).replace(",", "."))
    raise _UnreadableError


def _scale_of(word: re.Match[str]) -> int:
    assert word.lastindex is not None
    return _SCALES[word.lastindex - 1]


def _bounded(value: _Value) -> _Value:
    if not (math.isfinite(value) if isinstance(value, float) else _bits(value) <= _MOST_BITS):
        raise _UnreadableError
    return value


def _bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def _raised(base: _Value, exponent: _Value) -> _Value:
    if isinstance(base, Fraction) and isinstance(exponent, Fraction) and exponent.denominator == 1:
        if _bits(base) * abs(exponent) > _MOST_BITS or base == exponent == 0:
            raise _UnreadableError
        return base**exponent.numerator
    if base < 0:
        raise _UnreadableError
    return math.pow(base, exponent) if base or exponent > 0 else 1 / base


class _Parser:
    """Recursive descent from one position. It never goes back, and raises where it cannot go on."""

    def __init__(self, text: str, position: int) -> None:
        self.text = text
        self.position = position
        self.depth = 0

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.text, self.position):
            self.position = found.end()
        return found

    def quantity(self) -> _Value:
        """A number with its scale, as in 5 million, $5M and 1万5千."""
        is_money = _CURRENCY_BEFORE.search(self.text, max(self.position - _LOOK, 0), self.position)
        value = self.product()
        if self.take(_AND_A_HALF):
            value += Fraction(1, 2)
        if (is_money or _CURRENCY_FOLLOWS.match(self.text, self.position)) and (letter := self.take(_MONEY_SCALE)):
            return _bounded(value * _MONEY_SCALES[letter[1].lower()])
        if self.take(_THOUSANDS_LETTER):
            return _bounded(value * 1000)
        return _bounded(self.scaled(value))

    def scaled(self, first: _Value) -> _Value:
        """A larger scale takes in the smaller ones before it: 3千5百万 is 3,500 times 10,000."""
        terms: list[tuple[_Value, int]] = []  # each with its scale, which descend
        value: _Value | None = first
        while found := self.take(_SCALE):
            scale = _scale_of(found)
            total = value or Fraction(0)
            while terms and terms[-1][1] <= scale:
                total += terms.pop()[0]
            if value is None and not total:
                raise _UnreadableError
            terms.append((_bounded(total * scale), scale))
            value = self.smaller_part(scale)
        return sum((term for term, _ in terms), value or Fraction(0))

    def smaller_part(self, scale: int) -> Fraction | None:
        found = _SMALLER_PART.match(self.text, self.position)
        if not found or (value := _decimal(found[1])) >= scale:
            return None
        following = _SCALE.match(self.text, found.end())
        is_korean = self.text[self.position - 1] in "만억조"  # which puts a space between the parts
        if found[0] != found[1] and not (is_korean or (following and _scale_of(following) < scale)):
            return None
        self.position = found.end()
        if not following and value < 10 < scale:  # in speech, 1万5 is 15,000
            raise _UnreadableError
        return value

    def sum(self) -> _Value:
        value = self.signed(self.take(_SIGN), self.product())
        while sign := self.take(_SIGN):
            value = _bounded(value + self.signed(sign, self.product()))
        return value

    @staticmethod
    def signed(sign: re.Match[str] | None, value: _Value) -> _Value:
        return -value if sign and sign[1] != "+" else value

    def product(self) -> _Value:
        value, divided = self.power(mixed=True), False
        while True:
            if self.take(_OVER):
                if divided:  # a date, more likely
                    raise _UnreadableError
                value, divided = _bounded(value / self.signed(self.take(_SIGN), self.power())), True
            elif self.take(_TIMES):
                if divided:  # 1/2π is read both ways
                    raise _UnreadableError
                value = _bounded(value * self.power())
            else:
                return value

    def power(self, mixed: bool = False) -> _Value:
        base = self.atom(mixed)
        if not self.take(_POWER):
            return base
        return _bounded(_raised(base, self.signed(self.take(_SIGN), self.atom())))

    def atom(self, mixed: bool = False) -> _Value:
        self.depth += 1
        if self.depth > _DEEPEST:
            raise _UnreadableError
        if numeral := self.take(_NUMERAL):
            value = self.numeral(numeral[0], mixed)
        elif self.take(_PI):
            value = math.pi
        elif root := self.take(_ROOT):
            value = self.root(int(root[1] or 2))
        elif self.take(_FRACTION):
            value = self.fraction()
        elif self.take(_OPENS):
            value = self.sum()
            if not self.take(_CLOSES):
                raise _UnreadableError
        else:
            raise _UnreadableError
        self.depth -= 1
        return _bounded(value)

    def numeral(self, digits: str, mixed: bool) -> _Value:
        value = _decimal(digits)
        if exponent := self.take(_EXPONENT):
            power = _decimal(exponent[1].lstrip("-−+"))
            return value * _raised(Fraction(10), -power if exponent[1][0] in "-−" else power)
        if mixed and (part := self.take(_PROPER_FRACTION)):
            top, bottom = map(int, filter(None, part.groups()))
            if value.denominator != 1 or top >= bottom:
                raise _UnreadableError
            return value + Fraction(top, bottom)
        return value

    def root(self, degree: int) -> _Value:
        radicand = self.atom()
        sign = -1 if radicand < 0 and degree % 2 else 1
        value = float(_raised(float(sign * radicand), 1 / degree))
        whole = Fraction(round(value))
        return sign * (whole if whole**degree == sign * radicand else value)

    def fraction(self) -> _Value:
        if digits := self.take(_TWO_DIGITS):  # \frac12
            return Fraction(int(digits[1]), int(digits[2]))
        top = self.atom()
        self.take(_SPACE)
        return top / self.atom()
