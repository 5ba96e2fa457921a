"""A suite or a project file may come from anyone, so it cannot by itself send a secret or a private file anywhere."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias
from urllib.parse import urlsplit

from textgauge.errors import InputError
from textgauge.messages import Option
from textgauge.models.chat import Provider
from textgauge.models.privacy import hide_in_message
from textgauge.suites.case import Case, Suite
from textgauge.suites.cells import AnyModel, ProjectModel
from textgauge.suites.plan import Plan, judge_checks

# From a secret's variable to the address that may get it, or the command line's list of NAME=ADDRESS.
SendKey: TypeAlias = Mapping[str, str] | Iterable[str] | None


class Pairings:
    """A model in a file gets a secret only where the caller has paired the two, in `send_key` or in their own model.

    `given_files` are those that the caller named, which may go to a project's models wherever they lie.
    """

    def __init__(self, send_key: SendKey, given_files: Sequence[Path] = ()) -> None:
        self._allowed = [*_pairs(send_key), *_pairs(os.environ.get("TEXTGAUGE_SEND_KEY", "").split())]
        self._given = given_files

    def check(self, plan: Plan, model: AnyModel | None, judges: Sequence[AnyModel], outputs: object) -> None:
        own = plan.client.provider if plan.client else None
        allowed = [*self._allowed, *(own.pairings if own and not isinstance(model, ProjectModel) else ())]
        from_file = [judge for judge in judges if isinstance(judge, ProjectModel)]
        files: list[str | Path] = [*self._not_given(plan), *([outputs] if isinstance(outputs, str | Path) else [])]
        if own and isinstance(model, ProjectModel):
            _admit(self._sent_by(model, own, files), allowed, "this model", "a project file", model.place)
        for suite in (suite for suite in plan.suites if suite.path or suite.files):
            for who, case, providers, read in _named_models(plan, suite):
                _admit(_sent(suite, providers, read), allowed, who, "a suite", case.place)
            if from_file:
                judged = judge_checks(suite.cases).values()
                files += [file for judging, _ in judged if judging.by_project for file in judging.metric.files]
        for judge in from_file:
            _admit(self._sent_by(judge, judge.provider(), files), allowed, "this judge", "a project file", judge.place)

    def _not_given(self, plan: Plan) -> list[Path]:
        """The plan's files, but for those that lie beside a suite that the caller named."""
        given = {path.resolve() for path in self._given}
        beside = {
            file
            for suite in plan.suites
            if suite.path and suite.path.resolve() in given
            for file in suite.files
            if _is_openly_in(str(file), suite.path.parent)
        }
        return [file for file in plan.files if file not in beside]

    def _sent_by(
        self, model: ProjectModel, provider: Provider, read: Sequence[str | Path]
    ) -> Iterator[tuple[str, str]]:
        yield from provider.pairings
        if address := provider.chosen_address:
            folders = [Path(), model.folder, *self._given]
            for file in map(str, (*read, *(model.folder / name for name in provider.files))):
                if not any(_is_openly_in(file, folder) for folder in folders):
                    yield file, address


def _admit(
    sent: Iterable[tuple[str, str]], allowed: Sequence[tuple[str, str]], who: str, source: str, place: Callable[[], str]
) -> None:
    for secret, address in sent:
        if not any(secret == name and _is_under(address, base) for name, base in allowed):
            name = hide_in_message(secret)  # a key is easily written in place of its variable
            raise InputError(
                f"{who} would send {name} to {address}, which {source} alone cannot allow.",
                place=place(),
                fix="if you trust that address with it, add " + Option("send_key", address, key=name) + ".",
            )


def _named_models(plan: Plan, suite: Suite) -> Iterator[tuple[str, Case, Sequence[Provider], Sequence[str]]]:
    """The judges and simulated users whose models the suite chose, and not the caller, with the files they read."""
    for judging, case in judge_checks(suite.cases).values():
        if not judging.by_project:
            yield "a judge", case, judging.metric.providers, judging.metric.files
    for case in suite.cases:
        if plan.users and (user := case.script and case.script.user) and not user.by_project:
            yield "a simulated user", case, [plan.users[id(user.model)].provider], ()


def _sent(suite: Suite, providers: Sequence[Provider], read: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each secret and private file that would be sent to an address of the suite's choice, with the address."""
    folders = [Path(), *([suite.path.parent] if suite.path else [])]
    named = [str(path) for path in suite.files if path != suite.path]
    for provider in providers:
        yield from provider.pairings
        if address := provider.chosen_address:
            files = (*named, *read, *provider.files)
            yield from ((file, address) for file in files if not any(_is_openly_in(file, folder) for folder in folders))


def _is_openly_in(file: str, folder: Path) -> bool:
    """Whether it is under the folder once links are followed, and not hidden as .env and .textgauge/token are."""
    path, root = Path(file).resolve(), folder.resolve()
    return path.is_relative_to(root) and not any(name.startswith(".") for name in path.relative_to(root).parts)


def _pairs(send_key: SendKey) -> list[tuple[str, str]]:
    if isinstance(send_key, Mapping):
        send_key = [f"{name}={address}" for name, address in send_key.items()]
    pieces = [str(text).partition("=") for text in ([send_key] if isinstance(send_key, str) else send_key or ())]
    if not all(name and address.startswith(("http://", "https://")) for name, _, address in pieces):
        fix = "write " + Option("send_key", "https://HOST/v1", key="VARIABLE") + "."
        raise InputError("a key to send needs its variable and a whole address.", fix=fix)
    return [(name, address) for name, _, address in pieces]


def _is_under(address: str, base: str) -> bool:
    """
    >>> [_is_under(url, "https://a.example/v1") for url in ("https://a.example/v1/x", "https://a.example/v1/../x")]
    [True, False]
    """
    base = base.rstrip("/")
    climbs = ".." in urlsplit(address).path.lower().replace("%2e", ".")
    return not climbs and (address.rstrip("/") == base or address.startswith((f"{base}/", f"{base}?")))
