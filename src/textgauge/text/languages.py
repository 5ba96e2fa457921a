"""Language codes as people write them."""

import re
from collections.abc import Sequence

from textgauge.errors import InputError, suggest

# code, English name, other codes. These are the languages that some metric treats specially.
_TABLE = (
    "ar arabic ara arb; hy armenian hye; eu basque eus; ca catalan cat; cs czech ces cze; da danish dan; "
    "nl dutch nld dut; en english eng; eo esperanto epo; et estonian est; fi finnish fin; fr french fra fre; "
    "de german deu ger; el greek ell gre; hi hindi hin; hu hungarian hun; id indonesian ind; ga irish gle; "
    "it italian ita; lt lithuanian lit; ne nepali nep npi; no norwegian nor nb nob nn nno; fa persian fas pes; "
    "pl polish pol; pt portuguese por; ro romanian ron rum; ru russian rus; sr serbian srp; st sesotho sot; "
    "es spanish spa; sv swedish swe; ta tamil tam; tr turkish tur; yi yiddish yid; "
    "zh chinese zho chi cmn yue cn; ja japanese jpn jp; ko korean kor; th thai tha; lo lao; km khmer khm; "
    "my burmese mya; bo tibetan bod"
)
_ROWS = [row.split() for row in _TABLE.split(";")]
_CODES = {spelling: row[0] for row in _ROWS for spelling in row}
NAMES = {row[0]: row[1] for row in _ROWS}
BY_CHARACTER = ("ja", "th", "lo", "km", "my", "bo")  # written without spaces, as Chinese is

# Locales typed in one letter case, which would otherwise read as a source and a target language.
_LOCALES = re.compile(
    "..-(us|gb|au|nz|in|ie|za|ng|sg|ph|hk|tw|mx|co|cl|pe|ve|ch|at|dk|se|gr|cz|kr|ir|il|eg|sa|ua|rs)"
    "|pt-br|es-ar|(en|fr)-ca|(fr|nl)-be"
)


# Codes that are also the names of domains and subjects.
_DOUBTFUL = ("it", "cs", "id", "no", "hi", "my")
_SCRIPTS = ("latn", "cyrl", "arab", "deva", "hans", "hant", "jpan", "hang", "thai", "grek")
_CODE = f"[a-z]{{2,3}}(?:[-_](?:{'|'.join(_SCRIPTS)}))?"
_PAIR = re.compile(rf"(?<![a-z])(?=({_CODE})[-_2]({_CODE})$)")


def languages_in(names: Sequence[str]) -> dict[str, str]:
    """The languages that these names of test sets state. A name that may be a plain word counts only among languages.

    >>> languages_in(["wmt22.en-zh", "ja", "news", "it", "dev"])
    {'wmt22.en-zh': 'zh', 'ja': 'ja'}
    >>> languages_in(["de", "it", "sw"])
    {'de': 'de', 'it': 'it', 'sw': 'sw'}
    """
    sure, doubtful = {}, {}
    for name in names:
        text = name.strip().lower()
        for pair in _PAIR.finditer(text):
            source, target = (re.split("[-_]", side)[0] for side in pair.groups())
            is_known = source in _CODES and target in _CODES
            if is_known or (len(source) == len(target) == 2 and "en" in (source, target)):
                sure[name] = language_code(text[pair.start() :] if _LOCALES.fullmatch(f"{source}-{target}") else target)
        if name in sure:
            continue
        if text in NAMES.values() or (text in NAMES and text not in _DOUBTFUL) or _is_locale(text):
            sure[name] = language_code(text)
        elif re.fullmatch("[a-z]{2}", text) or text in _CODES:
            doubtful[name] = language_code(text)
    among_languages = len(sure) + len(doubtful) == len(names) and (sure or len(doubtful) > 2)
    return sure | doubtful if among_languages else sure


def _is_locale(text: str) -> bool:
    """As pt_br or zho_hans."""
    first, _, second = text.replace("_", "-").partition("-")
    return first in _CODES and (second in _SCRIPTS or bool(_LOCALES.fullmatch(f"{first}-{second}")))


def language_code(text: str) -> str:
    """The language that `text` names: a code, a name, a locale, or a translation pair, whose target counts.

    >>> list(map(language_code, ["DE", "German", "pt-BR", "zh_cn", "zho_Hans", "en-ja", "EN_ZH", "sv-se"]))
    ['de', 'de', 'pt', 'zh', 'zh', 'ja', 'zh', 'sv']
    """
    first, second, *_ = [*re.split("[-_]", text.strip()), ""]
    alike = second.isalpha() and len(second) <= 3 and first.isupper() == second.isupper()
    word = (second if alike and not _LOCALES.fullmatch(f"{first}-{second}".lower()) else first).lower()
    if word in _CODES or re.fullmatch("[a-z]{2,3}", word):
        return _CODES.get(word, word)
    fix = suggest(word, NAMES.values(), "give a code such as de, zh or pt-BR.")
    raise InputError(f'"{text}" does not name a language.', place="lang", fix=fix)
