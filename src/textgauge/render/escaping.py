"""Users' text stays text: never markup, a formula or a terminal command."""

import re

# Control codes, lone surrogates, and the marks that reorder what follows them.
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKDOWN = re.compile(r"[\\`*\[\]<>|~&$#!@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)")
# LaTeX's default font encoding lacks these, and stops at them.
_T1_QUOTES = {
    "„": "quotedblbase",
    "\u201a": "quotesinglbase",
    "«": "guillemotleft",
    "»": "guillemotright",
    "\u2039": "guilsinglleft",
    "\u203a": "guilsinglright",
}
_LATEX = {
    **{character: rf"\UseTextSymbol{{T1}}{{\{name}}}" for character, name in _T1_QUOTES.items()},
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    # A row that starts with one of these would be read as an argument of the \\ before it.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "×": r"$\times$",
    "†": r"\dag{}",
    "≤": r"$\leq$",
    "±": r"$\pm$",
    "↓": r"$\downarrow$",
    "△": r"$\bigtriangleup$",
    "▽": r"$\bigtriangledown$",
    "…": r"\dots{}",
    "Δ": r"$\Delta$",
}


def printable(text: str) -> str:
    r"""The text with control codes spelled out. Newlines stay.

    >>> print(printable("a\x1b[31mb"))
    a\x1b[31mb
    """
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", one_line(text))


def latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", one_line(text).translate(str.maketrans(_LATEX)))


def spreadsheet(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r")) else text


def html(text: str) -> str:
    """Safe between tags and inside double quotes. Tabs and line ends stay."""
    if not text.isprintable():
        text = _UNPRINTABLE.sub(lambda found: found[0] if found[0] in "\t\r" else printable(found[0]), text)
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace('"', "&quot;")


def shell(text: str) -> str:
    r"""One word for a POSIX shell. Control codes are spelled out, since a terminal would act on them when pasted.

    >>> print(shell("it's"), shell("a\tb"))
    'it'"'"'s' $'a\x09b'
    """
    import shlex

    if not _UNPRINTABLE.search(text):
        return shlex.quote(text)
    quoted = text.replace("\\", "\\\\").replace("'", "\\'")
    spelled = _UNPRINTABLE.sub(lambda x: "".join(f"\\x{byte:02x}" for byte in x[0].encode(errors="replace")), quoted)
    return f"$'{spelled}'"
