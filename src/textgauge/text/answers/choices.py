"""Which choice of a multiple-choice question an answer makes."""

import re
from typing import NamedTuple

from textgauge.errors import InputError, shown
from textgauge.text.offsets import Span

_SECONDS_TO_MATCH = 2  # for a user's pattern, on one answer

_NAME = re.compile(r"\s*[(\[]?(?:([A-Za-z])|(\d{1,6})(?:\.0)?)[)\].]?\s*", re.ASCII)
_FULL_WIDTH = str.maketrans(
    {chr(code + 0xFEE0): chr(code) for code in range(0x21, 0x7F)}
    | dict(zip("【】\u3000\u00a0\u202f\r", "[]    ", strict=True))
)
# A base model often goes on to ask and answer a question of its own.
NEXT_QUESTION = re.compile(
    r"\n[ \t]*+(?:Question|Q|Frage|Pregunta|Pergunta|Domanda|Вопрос|问题|問題|질문)[ \t]*+\d*+[ \t]*:"
)
_UNSPACED = "\u0e00-\u0e7f\u3040-\u9fff\uac00-\ud7af"  # a letter may run into a word of these scripts
_WORD = rf"[^\W_{_UNSPACED}]"
_MARKUP = r"(?:[ \t\n*_`\"'“”„‘’«»「$:]|\\(?:boxed|text(?:bf)?|mathrm|mathbf)\{|\\[(\[]){0,40}+"
_CLOSING = r"(?:[*_`\"'”“’»」$}]|\\[)\]]){0,10}+"

_OR = "or|oder|ou|o|oppure|of|или|або|lub|veya|atau|hoặc|au|या|অথবা|أو|或者?|还是|または|か|또는|หรือ"
_AND = "and|und|et|y|e|en|и|і|i|ve|dan|và|na|और|এবং|و|和|与|與|及|以及|と|와|과|및|และ|as well as"
_LETTER = (
    r"(?:[(\[][ *]{0,4}(?P<enclosed>[A-Za-z])[ *]{0,4}[)\]]"
    # Neither the words "A" and "I", nor the start of a word, a name or a formula.
    rf"|(?![AI] +(?!(?:because|since|as|is|ist|est|es|weil|porque|car|{_OR}|{_AND})\b)[a-z])(?P<bare>[A-Z])"
    rf"(?!{_WORD}|['’./^_(-]{_WORD}| ?(?:[=+>^]|<(?![/|])))"
    r"|(?P<small>[a-z])(?=[.)*]{0,4}[ \t]{0,9}(?:\n|\Z|</)))"
)
_NOUN = (
    r"(?i:(?:the |die |l[ae] |l['’]|a )?"
    r"(?:option|choice|letter|opci[oó]n|opção|opzione|alternativa|letra|lettre|вариант|pilihan)|选项|選項|選択肢|ข้อ)"
)
ANSWER_WORD = (
    r"(?<!incorrect )(?<!wrong )(?<!falsche )(?<!mauvaise )(?<!неправильный )"
    r"\b(?:answer|ans|antwort|lösung|respuesta|r[ée]ponse|resposta|risposta|antwoord|odpowiedź|ответ|відповідь|cevap"
    r"|yanıt|jawaban(?:nya)?|đáp án|câu trả lời|jibu|svar(?:et)?|válasz|odpověď|απάντηση"
    rf"|(?:correct|best|right|richtige|bonne) {_NOUN}|{_NOUN} (?:correct[ae]|corr?ett?a))"
    r"|उत्तर|जवाब|উত্তর|సమాధానం|(?:ال)?[إا]جابة|(?:ال)?جواب|پاسخ|คำตอบ"
    r"|(?<!错误)(?<!錯誤)答案|答(?=:)|正[确確](?:的)?[选選][项項]|答え|正解|解答|回答|(?<![오응])(?:정답|답변|답)"
)
_RIGHT = (
    r"to (?:this|the) question|correct[ae]|corr?ett?a|giusta|certa|finale?|yang (?:benar|tepat)|đúng|sahihi"
    r"|الصحيحة?|النهائية?|ที่ถูกต้อง"
)
ANSWER_IS = (
    r"(?: +(?:is|(?:would|should|must|will) be|ist|lautet|es|sería|est|serait|é|è|to|jest|är|er|je|adalah|là|ni|это"
    rf"|है|হল[োও]?|هي|هو)(?!{_WORD})| *[:=]| [-–—](?= )| ?(?:คือ|(?:应该?|應該?)?[是为為选選]|は、?|[은는]))"
)
_STATEMENT = re.compile(
    rf"(?:(?i:(?:{ANSWER_WORD})(?: ?(?:{_RIGHT}))?[*_\"']{{0,4}}{ANSWER_IS}"
    r"(?:,? (?:therefore|thus|then|clearly|probably|(?:most )?likely|also|daher|somit|donc|entonces),?)?"
    rf"|(?<![^\n])[#* ]{{0,9}}(?:final |correct )?(?:{ANSWER_WORD})[* ]{{0,4}}(?=\n))"  # a heading
    r"|<answer>|(?=\\boxed\{)|उत्तर(?= \(?[A-Z]\)? है)|(?:故|所以|因此|应|應|我|\A)[选選][择擇]?"
    r"|\bI(?: would|'d| will|'ll)? (?:choose|pick|select|go with))"
    rf"{_MARKUP}(?:{_NOUN}{_MARKUP}|(?:la|die) )?{_LETTER}"
)
_CALLED_RIGHT = re.compile(
    rf"(?<!{_WORD})(?<!['’]){_LETTER}{_CLOSING}"
    rf"(?: is (?:the )?(?:correct|right\b(?= answer|\.)|best (?:answer|{_NOUN})|answer)"
    r"| ist (?:richtig|korrekt|die richtige)| (?:es|est|é|è) (?:(?:la|a) )?(?:corr?e[ct]{1,2}[aoe]?\b|bonne|respuesta)"
    r"|(?:选项|项)?(?:是)?正[确確]|が正(?:解|しい)|[이가] 정답)"
)
# Without a statement: the answer is the letter, starts with it as a label, or has it alone on its last line.
_ALONE = re.compile(
    rf"{_MARKUP}(?:{_NOUN}{_MARKUP})?[(\[]?(?P<bare>[A-Za-z])(?:[\s)\]}}.。:*_`\"'”’」$]|です|입니다)*\Z"
)
_LEADING = re.compile(
    rf"{_MARKUP}(?:{_NOUN}{_MARKUP})?"
    r"(?:\((?P<enclosed>[A-Za-z])\)|(?P<bare>[A-Z])\**+(?:[):。]|\.(?![A-Za-z\d]| coli\b)| [-–—] |[ \t]*\n))"
)
_LISTED = re.compile(r"^[^\w\n]{0,3}[A-Z][.):] ", re.MULTILINE)
_PART_LABEL = re.compile(r"\([a-z]\)")
_OPTION_WORD = r" (?!(?i:we|let|first|to|the|for|given|since|using|by|if|is|of)\b)[\w%-]{1,30}"
_SHORT_OPTION = re.compile(rf"{_OPTION_WORD}|(?:{_OPTION_WORD}){{1,3}}\.")

# One choice among several, as in "A, C and D" and "(A) iron or (C) copper".
_JOIN = rf"(?i:and/or|{_OR}|{_AND}|[/&+])"
_ANOTHER = (
    rf"{_MARKUP}(?:(?:maybe|possibly|perhaps|also) )?(?:{_NOUN}{_MARKUP})?"
    rf"(?:[(\[][A-Za-z][)\]]|[A-HJ-Z](?!{_WORD}|['’-]\w| ?=)|I(?![\w'’]| [a-z])){_CLOSING}"
)
_NEW_CLAUSE = (
    r"(?!(?: and [A-Z])? (?:is|was|are (?:not|wrong|incorrect)|has|does|would|ist|es|est)\b(?! also| correct)"
    r"|[是不错錯])"
)
_SECOND_CHOICE = re.compile(
    rf"[.)\]]?{_CLOSING}(?:"
    rf"(?:[,;]? ?\(?{_JOIN}|、)(?!\n){_ANOTHER}{_NEW_CLAUSE}"
    rf"|[,;](?!\n){_ANOTHER}(?! (?!{_JOIN} )[^\W\d]|(?!{_JOIN})[{_UNSPACED}]){_NEW_CLAUSE}"
    r"|[ \n][A-H](?: [A-H])*+\.?[ \t]*(?:\n|\Z)|(?<=\)) ?\([A-H]\)"
    rf"| [^\n.;()]{{1,40}} {_JOIN} \**(?:\([A-Z]\)|[A-H][.)](?= \w)){_NEW_CLAUSE})"
)
_FIRST_CHOICE = re.compile(
    rf"(?<!{_WORD})[A-Z]\)?{_CLOSING}(?: ?{_JOIN}| nor|、|(?<=[}}$]),) ?(?:[*($]|\\boxed\{{){{0,3}}\Z"
)

# What is reported, supposed or denied is no statement of the answer.
_LOOK = 60
HEDGE_BEFORE = re.compile(
    r"(?i:\b(?:(?:some|many|others|people|students|they|one|you)(?: \w+){0,2}"
    r" (?:think|say|believe|argue|claim|assume)s?"
    r"|tempting to \w+|(?:not|n't) (?:think|believe|mean)|if|whether|unless|suppose|assuming|manche \w+|algunos \w+)"
    r",?(?: that| dass| que)?(?: the| die| la)?(?: correct| right)?(?: option| choice)? "
    r"|\b(?:another|other|tempting|usual|common|popular|naive)(?: \w+)? |有人(?:认为|說|说)|如果)[*(]{0,3}\Z"
)
_HEDGE_AFTER = re.compile(r" (?:only|if|when)\b|\?")
_RETRACTED = re.compile(r"(?i)\b(?:wrong|incorrect|wait|actually|correction|falsch|no[,.])|\bis not\b|错误|不正确")


class Choice(NamedTuple):
    number: int  # A is 0
    span: Span


def named_choice(name: str) -> int | None:
    """The choice that a letter or an index from 0 is, as a reference gives it.

    >>> named_choice("(c)"), named_choice("2"), named_choice("Paris")
    (2, 2, None)
    """
    found = _NAME.fullmatch(name)
    return found and (ord(found[1].upper()) - ord("A") if found[1] else int(found[2]))


def stated_choices(answer: str) -> list[Choice]:
    """The choices that an answer states, in order. The last is the one that counts.

    >>> stated_choices("A bird is no mammal, so the answer is (C).")
    [Choice(number=2, span=Span(start=39, end=40))]
    >>> stated_choices("The answer is A, C and D."), stated_choices("Answer: I do not know")
    ([], [])
    """
    text = answer.translate(_FULL_WIDTH)  # which moves no character
    following = NEXT_QUESTION.search(text, len(text) - len(text.lstrip()))
    text = text[: following.start() if following else None].rstrip()
    found = _asserted(_STATEMENT, text) or _unannounced(text)
    return [] if not found or _is_one_of_several(text, found[-1]) else list(map(_choice, found))


def _asserted(pattern: re.Pattern[str], text: str) -> list[re.Match[str]]:
    return [
        found
        for found in pattern.finditer(text)
        if not HEDGE_BEFORE.search(text, max(found.start() - _LOOK, 0), found.start())
        and not _HEDGE_AFTER.match(text, found.end())
    ]


def _unannounced(text: str) -> list[re.Match[str]]:
    """The choice of an answer that has no "The answer is"."""
    called_right, leading = _asserted(_CALLED_RIGHT, text), _leading(text)
    if called_right and (leading is None or _RETRACTED.search(text, leading.end(), called_right[-1].start())):
        return called_right
    earlier, _, last_line = text.rpartition("\n")
    alone = _ALONE.match(text, len(text) - len(last_line))
    if alone and (before := _ALONE.match(earlier.rpartition("\n")[2])) and before["bare"] != alone["bare"]:
        return []  # a column of letters
    if alone and earlier and _PART_LABEL.fullmatch(last_line.strip()) and leading is None and "(a)" in earlier:
        return []  # cut off at the label of a later part
    return [found] if (found := alone or leading) else []


def _leading(text: str) -> re.Match[str] | None:
    found = _LEADING.match(text)
    if found is None or (len(_LISTED.findall(text)) > 1 and not found[0].endswith("\n")):  # it repeats the options
        return None
    if (letter := found["enclosed"]) and letter.islower():
        # (a) also labels the first part of a worked answer, which may be cut off before any other.
        is_first_part = letter in "ai" and not _SHORT_OPTION.fullmatch(text, found.end())
        return None if is_first_part or len(set(_PART_LABEL.findall(text))) > 1 else found
    return found


def _is_one_of_several(text: str, found: re.Match[str]) -> bool:
    start, end = _choice(found).span
    return bool(_SECOND_CHOICE.match(text, end) or _FIRST_CHOICE.search(text, max(start - _LOOK, 0), start))


def _choice(found: re.Match[str]) -> Choice:
    group = next(name for name, letter in found.groupdict().items() if letter)
    return Choice(ord(found[group].upper()) - ord("A"), Span(*found.span(group)))


class ChoicePattern:
    """A user's regular expression, which takes the place of `stated_choices`. A group of it holds the letter.

    >>> ChoicePattern(r"pick=(.)")("A? No: pick=b")
    [Choice(number=1, span=Span(start=12, end=13))]
    """

    def __init__(self, pattern: str) -> None:
        import regex  # slow to import, but it has a time limit

        try:
            self._pattern = regex.compile(pattern)
        except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as error:
            raise InputError(f"{shown(pattern)} is not a valid pattern: {error}.", fix="mend it.") from None
        if not self._pattern.groups:
            fix = "put the letter in brackets, as in Choice: ([A-D])."
            raise InputError(f"the pattern {shown(pattern)} has no group.", fix=fix)

    def __call__(self, answer: str) -> list[Choice]:
        """Raises `TimeoutError` where the pattern is too slow."""
        try:
            matches = list(self._pattern.finditer(answer, timeout=_SECONDS_TO_MATCH))
        except TimeoutError:
            raise TimeoutError(f"the pattern took more than {_SECONDS_TO_MATCH} s") from None
        choices = []
        for found in matches:
            groups = enumerate(found.groups(""), 1)
            letters = {group: text.strip(" ()[].*").translate(_FULL_WIDTH).upper() for group, text in groups}
            if group := next((group for group, letter in letters.items() if re.fullmatch("[A-Z]", letter)), None):
                choices.append(Choice(ord(letters[group]) - ord("A"), Span(*found.span(group))))
        return choices
