"""`textgauge serve`."""

import sys
from pathlib import Path
from typing import Annotated

from textgauge.cli.options import Limits, ResultsOption, StoreOption, option
from textgauge.cli.output import complain
from textgauge.errors import InputError, import_extra

SERVE_EXAMPLES = """\b
Examples:
  textgauge serve
  textgauge serve --port 8080 --store ratings.db --model openai:NAME
  textgauge serve --host 0.0.0.0    # for raters on other computers"""

_SHORTEST_SAFE_TOKEN = 16


def serve(
    port: Annotated[int | None, option("N", "Default: 8000, or the next that is free.", min=0, max=65535)] = None,
    host: Annotated[
        str, option("ADDRESS", "Where to listen. Beyond loopback, every page needs the token.")
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None,
        option("NAME", "Also answer to this name, as behind a proxy. Every page then needs the token."),
    ] = None,
    token: Annotated[
        str | None,
        option(
            "TEXT",
            "Require this token on every page. Default: one that is kept in .textgauge/token, beside the store.",
            "--token",
            envvar="TEXTGAUGE_TOKEN",
        ),
    ] = None,
    store: StoreOption = None,
    results: ResultsOption = None,
    model: Annotated[
        list[str] | None, option("MODEL", "The judge, as in openai:NAME. Repeat for a panel.", "--model")
    ] = None,
    metric: Annotated[
        list[str] | None,
        option("SPEC", "Let the pages use this metric's model or file, as in bertscore:model=NAME.", "--metric", "-m"),
    ] = None,
    max_upload: Annotated[int, option("MB", "The largest upload.", min=1)] = 100,
    open: Annotated[bool, option(None, "Open the workbench in the browser, signed in.", "--open")] = False,
    *,
    limits: Limits,
) -> None:
    """Open the workbench: a calculator, data sets, runs, rating and feedback in the browser."""
    import threading
    import webbrowser
    from urllib.parse import quote

    for module in ("fastapi", "uvicorn", "python_multipart"):
        import_extra(module, "web", "the workbench")
    from textgauge.web import server
    from textgauge.web.settings import MEGABYTE, Settings, Ticket

    if token is not None and not (token.isascii() and token.isprintable() and token.split() == [token]):
        raise InputError("this cannot be sent in a header.", place="--token", fix="use letters and digits, no spaces.")
    settings = Settings(
        host=host.strip("[]") or "0.0.0.0",
        names=allow_host or (),
        token=token,
        own_token=token or _own_token(store),
        ticket=Ticket() if open else None,
        store=store,
        results=Path(results) if results else None,
        models=model or (),
        limits=limits.given(),
        metrics=metric or (),
        max_upload=max_upload * MEGABYTE,
    )
    if not settings.is_private:
        complain("warning", "other computers can reach this server with its token. It does not encrypt the traffic.")
        if token and len(token) < _SHORTEST_SAFE_TOKEN:
            complain("warning", f"a token of under {_SHORTEST_SAFE_TOKEN} characters can be guessed.")

    def announce(address: str) -> None:
        print(f"The workbench is at {address}?token={quote(settings.access_token, safe='')}", flush=True)
        print("Press Ctrl-C to stop it.", file=sys.stderr)
        if settings.ticket:
            link = f"{address}?ticket={settings.ticket.code}"
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()

    server.serve(settings, port, announce)


def _own_token(store: str | None) -> str:
    from textgauge.web.settings import kept_token, new_token, token_file

    path = token_file(store)
    try:
        return kept_token(path)
    except InputError as error:
        complain("warning", f"{path}: {error.cause} So the token lasts only until the server stops; see --token.")
        return new_token()
