"""Stop words: the built-in English list, or a user's file."""

from pathlib import Path

from textgauge.core.options import read_option_file
from textgauge.errors import InputError

# Function words only. Negations are not among them: dropping "not" makes opposites match.
_ENGLISH = (
    "a an the this that these those each every either some any all both such other another own same",
    "i me my mine myself we us our ours ourselves you your yours yourself yourselves he him his himself",
    "she her hers herself it its itself they them their theirs themselves who whom whose which what",
    "am is are was were be been being have has had having do does did doing",
    "will would shall should can could may might must",
    "about above across after against along among around at before behind below between by down during",
    "for from in into of off on onto out over since through to toward towards under until up upon with within",
    "and or but so yet if because as although though while whether than when where why how",
    "also again then there here just only too very more most",
    # What is left of a contraction once its apostrophe has split it, and the same unsplit.
    "s d ll m re ve",
    "i'm i've i'd i'll you're you've you'd you'll he's he'd he'll she's she'd she'll it's it'll",
    "we're we've we'd we'll they're they've they'd they'll that's there's who's what's",
)
ENGLISH = frozenset(word for line in _ENGLISH for word in line.split())


def read_stopwords(path: str) -> frozenset[str]:
    """The words of a file, parted by white space or commas. Lines that start with # are comments."""
    if not Path(path).exists():
        raise InputError(
            f'there is no file "{path}".',
            place="stopwords",
            fix="give english for the built-in list, or the path of a file with a word on each line.",
        )
    lines = (line for line in read_option_file(path).splitlines() if not line.lstrip().startswith("#"))
    words = frozenset(word for line in lines for word in line.lower().replace(",", " ").split())
    if not words:
        raise InputError("this file holds no stop words.", place=path, fix="put a word on each line.")
    return words


def choose_stopwords(given: bool | tuple[str, ...] | str | None) -> tuple[tuple[str, ...] | str | None, frozenset[str]]:
    """The option `stopwords` as a signature spells it, and its words."""
    if given is True or (isinstance(given, str) and given.lower() in ("english", "en")):
        return "english", ENGLISH
    if not given:
        return None, frozenset()
    return given, read_stopwords(given) if isinstance(given, str) else frozenset(word.lower() for word in given)
