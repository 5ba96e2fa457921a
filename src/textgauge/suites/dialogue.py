"""Hold a case's conversation: the user's turns, and within each the loop of replies and tools."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, zip_longest
from typing import Any

from textgauge.data.conversations import Message, ToolCall, attachments, text_of
from textgauge.errors import counted
from textgauge.models.budget import Usage, estimate, stand_in
from textgauge.models.chat import Reply, Request
from textgauge.models.client import Session
from textgauge.models.faults import StoppedError
from textgauge.models.spec import Model
from textgauge.suites.case import Case, SimulatedUser
from textgauge.suites.conversation import Conversation, Exchange, Stop, UserRecord, joined, total
from textgauge.suites.messages import user_message
from textgauge.suites.tool_runs import NoResultError, ToolRunner, ToolUse
from textgauge.text.answers.reasoning import part_reasoning

LEAVING = "###STOP###"

_USER_PROMPT = """\
You are playing a user who is talking to an assistant. This is what you want, and how you behave:

{goal}

The conversation so far:

{conversation}

Write the user's next message and nothing else. Speak as the user would, never as the assistant, and do not make up \
facts that are not given above. Once the goal is met, or clearly cannot be, write only {leaving}"""

_USUAL_USER_TOKENS, _USUAL_RESULT_TOKENS = 40, 100  # for an estimate

# A case's first request, given the case with its opening turn as the input.
Opening = Callable[[Case], Request]


class Calls(ABC):
    """Where a conversation gets its replies. `scope` names the conversation."""

    def __init__(self, system: Session, users: Mapping[int, Session], tools: ToolRunner) -> None:
        self.system = system
        self.users = users  # by the id of the model, which may not be hashable
        self.tools = tools

    def user(self, model: Model | None) -> Session:
        return self.users[id(model)]

    def close(self) -> None:
        for session in (self.system, *self.users.values()):
            session.close()

    @abstractmethod
    async def ask(self, session: Session, request: Request, dialogue: "Dialogue") -> Reply: ...

    @abstractmethod
    async def run(self, function: Callable[..., Any], use: ToolUse, stop: asyncio.Event) -> Reply: ...


class RealCalls(Calls):
    async def ask(self, session: Session, request: Request, dialogue: "Dialogue") -> Reply:
        return await session.ask(request, dialogue.scope, dialogue.stop)

    async def run(self, function: Callable[..., Any], use: ToolUse, stop: asyncio.Event) -> Reply:
        if stop.is_set():
            raise StoppedError
        return await self.tools.result(function, use)


class DryRunCalls(Calls):
    """Calls no model and no tool. Beyond what is stored, a turn takes one step of tools, and a user never leaves."""

    def __init__(self, system: Session, users: Mapping[int, Session], tools: ToolRunner) -> None:
        super().__init__(system, users, tools)
        self._known: dict[Session, list[Reply]] = {session: [] for session in (system, *users.values())}
        self._unknown: dict[Session, list[Request]] = {session: [] for session in self._known}
        self._numbers = count()

    async def ask(self, session: Session, request: Request, dialogue: "Dialogue") -> Reply:
        if reply := session.stored(request, dialogue.scope):
            self._known[session].append(reply)
            return reply
        self._unknown[session].append(request)
        if session is not self.system:
            return stand_in(_USUAL_USER_TOKENS, next(self._numbers))
        toolbox = dialogue.case.toolbox
        if toolbox.results and toolbox.max_steps > 1 and request.messages[-1]["role"] != "tool":
            return Reply(tool_calls=(ToolCall(next(iter(toolbox.results)), {}, f"guess_{next(self._numbers)}"),))
        length = estimate([request], self._known[session][-100:], session.options).output_tokens
        return replace(stand_in(length, next(self._numbers)), context="x")

    async def run(self, function: Callable[..., Any], use: ToolUse, stop: asyncio.Event) -> Reply:
        return self.tools.kept(function, use) or stand_in(_USUAL_RESULT_TOKENS, next(self._numbers))

    @property
    def usage(self) -> Usage:
        parts = (estimate(self._unknown[session], known, session.options) for session, known in self._known.items())
        return sum(parts, Usage())


@dataclass
class Dialogue:
    case: Case
    repeat: int
    opening: Opening
    calls: Calls
    stop: asyncio.Event
    _request: Request | None = None  # the latest, which holds all that the system has been told
    _exchanges: list[Exchange] = field(default_factory=list)
    _user_replies: list[Reply] = field(default_factory=list)
    _stopped: Stop | None = None

    @property
    def scope(self) -> str:
        return f"{self.case.suite!r} {self.case.id!r} {self.repeat}"

    async def held(self) -> Conversation:
        if (script := self.case.script) is None:
            reply = await self._answer(replace(self.opening(self.case), repeat=self.repeat))
            return Conversation(reply, stop=self._stopped)
        for turn in script.turns:
            if self._can_go_on():
                await self._say(turn.message)
        user = await self._simulate(script.user) if script.user else None
        return Conversation.of_turns(self._exchanges, self._stopped, user)

    def _can_go_on(self) -> bool:
        if self._stopped or not self._exchanges:
            return not self._stopped
        reply = self._exchanges[-1].reply
        if not reply.complete or self.case.toolbox.fault_in(reply):
            return False
        if not self.calls.system.is_application and (waiting := _waiting_calls(reply.messages)[1]):
            reason = f"it called {waiting[0].name}, and with no tool_results the conversation cannot go on"
            self._stopped = Stop(check="tool_results", passed=None, reason=reason)
        return not self._stopped

    async def _say(self, message: Message) -> None:
        if self._request is None:
            request = replace(self.opening(self.case.opened_by(message)), repeat=self.repeat)
        else:
            request = replace(self._request, messages=[*self._request.messages, message])
        self._exchanges.append(Exchange(message, await self._answer(request)))

    async def _answer(self, request: Request) -> Reply:
        """The reply to one turn, over as many steps as it takes."""
        toolbox = self.case.toolbox
        replies: list[Reply] = []
        added: list[Message] = []
        seconds_in_tools = 0.0
        while not self._stopped:
            asked = replace(request, messages=[*request.messages, *added], data=None) if added else request
            reply = await self.calls.ask(self.calls.system, asked, self)
            replies.append(reply)
            messages, waiting = _waiting_calls(reply.messages, len(asked.messages))
            is_final = not (waiting and toolbox.results and reply.complete) or toolbox.fault_in(reply)
            added += reply.messages if is_final else messages
            if is_final:
                break
            if len(replies) == toolbox.max_steps:
                reason = f"it was still calling tools at the limit of {counted(toolbox.max_steps, 'step')}"
                self._stopped = Stop(check="max_steps", passed=False, reason=reason)
            is_replay = self.calls.system.is_replay(reply, self.scope)
            for call in waiting:
                use = ToolUse(
                    call, f"{self.case.suite}/{self.case.id}", self.repeat, [*request.messages, *added], is_replay
                )
                if not self._stopped and (result := await self._result(use)):
                    added.append({"role": "tool", "tool_call_id": call.id, "content": result.text})
                    if not result.complete:
                        added[-1]["is_error"] = True
                    seconds_in_tools += result.latency or 0
        self._request = replace(request, messages=[*request.messages, *_to_pass_on(added)], data=None)
        return joined(replies, added, seconds_in_tools)

    async def _result(self, use: ToolUse) -> Reply | None:
        source = self.case.toolbox.results.get(use.call.name)
        try:
            if source is None:
                raise NoResultError(f"it called {use.call.name}, which has no result there")
            return Reply(source) if isinstance(source, str) else await self.calls.run(source, use, self.stop)
        except NoResultError as error:
            self._stopped = Stop(check="tool_results", passed=None, reason=str(error))
            return None

    async def _simulate(self, user: SimulatedUser) -> UserRecord:
        session = self.calls.user(user.model)
        record = UserRecord(model=session.signature, goal=user.goal, ended=None, last_words=None, cost=None)
        while len(self._exchanges) < user.max_turns and not record["ended"] and self._can_go_on():
            reply = await self.calls.ask(session, Request.of(self._user_prompt(user), repeat=self.repeat), self)
            self._user_replies.append(reply)
            said = part_reasoning(reply.text).answer.strip()
            if trouble := _trouble_with(reply, said, opens=not self._exchanges):
                self._stopped = Stop(check="simulated_user", passed=None, reason=f"the simulated user {trouble}")
            elif LEAVING in said:
                record["ended"], record["last_words"] = "user", said.replace(LEAVING, "").strip() or None
            else:
                await self._say(user_message(said))
        if not record["ended"] and not self._stopped and len(self._exchanges) == user.max_turns:
            record["ended"] = "max_turns"
        record["cost"] = total([reply.cost for reply in self._user_replies if reply.status != "failed"])
        return record

    def _user_prompt(self, user: SimulatedUser) -> str:
        """A user sees neither the system's prompt, nor its reasoning, nor its tools."""
        turns = (message for exchange in self._exchanges for message in (exchange.message, *exchange.reply.messages))
        lines = [
            f"{message['role']}: {said}"
            for message in (*self.case.history, *turns)
            if message["role"] in ("user", "assistant")
            and (said := " ".join([part_reasoning(text_of(message)).answer, *attachments(message)]).strip())
        ]
        return _USER_PROMPT.format(goal=user.goal, conversation="\n".join(lines) or "(nothing yet)", leaving=LEAVING)


def _trouble_with(reply: Reply, said: str, *, opens: bool) -> str | None:
    if not reply.complete:
        return f"gave no turn: {reply.error or reply.status}"
    if not said:
        return "said nothing"
    return "left before its first turn" if opens and LEAVING in said else None


def _to_pass_on(messages: Sequence[Message]) -> Iterator[Message]:
    """Without the calls that an application listed with no result: its own model would refuse them in a history."""
    for message, following in zip_longest(messages, messages[1:]):
        if not (message.get("tool_calls") and following and following["role"] != "tool"):
            yield message
        elif message.get("content"):
            said = message.copy()
            del said["tool_calls"]
            yield said


def _waiting_calls(messages: Sequence[Message], position: int = 0) -> tuple[list[Message], list[ToolCall]]:
    """The calls at the end that have no result yet, and the messages with those as one step, each with an id."""
    start = len(messages)
    while start and messages[start - 1].get("tool_calls"):
        start -= 1
    written = [call for message in messages[start:] for call in message["tool_calls"]]
    if not written:
        return list(messages), []
    named = [call | {"id": call.get("id") or f"call_{position}_{at}"} for at, call in enumerate(written)]
    return [*messages[:start], {**messages[start], "tool_calls": named}], list(map(ToolCall.of, named))
