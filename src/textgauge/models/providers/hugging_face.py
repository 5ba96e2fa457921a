"""`hf:ORG/NAME`, or `hf:FOLDER`: a model that runs in this process."""

import hashlib
import json
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict

from textgauge.core.options import option
from textgauge.data.conversations import Message, ToolCall, attachments, text_of
from textgauge.data.finish_reasons import CUT_OFF
from textgauge.errors import InputError
from textgauge.models import background
from textgauge.models.chat import Options, Provider, Reply, Request, write_signature
from textgauge.models.faults import CallError, brief
from textgauge.models.local import loading

_generating = threading.Lock()  # torch's seed is global, and a call that timed out may not have ended yet


@dataclass(frozen=True, kw_only=True)
class LocalOptions(Options):
    revision: str | None = option(None, "A commit, a branch or a tag on the hub.")
    max_tokens: int = option(512, "The most tokens in a reply.", low=1)
    temperature: float | None = option(None, "Sample at this temperature; 0 takes the likeliest token.", low=0)
    top_p: float | None = option(None, "Sample from this share of the probability.", low=0, high=1)
    seed: int | None = option(None, "Makes sampling repeat.")
    dtype: loading.Dtype = option("float32", "The precision of the weights.")
    device: str = option("auto", "auto, cpu, cuda, cuda:N or mps.", role="speed")
    trust_remote_code: bool = option(False, "Run code that comes with the model.", role="speed")


class _Payload(TypedDict):
    messages: list[Mapping[str, object]]
    seed: NotRequired[int]
    max_tokens: NotRequired[int]


def _for_template(message: Message) -> Mapping[str, object]:
    """Chat templates take content as text, and a call's arguments as a mapping."""
    calls = [ToolCall.of(call) for call in message.get("tool_calls") or ()]
    made = [{"type": "function", "function": {"name": call.name, "arguments": call.arguments}} for call in calls]
    return {**message, "content": text_of(message)} | ({"tool_calls": made} if made else {})


def _is_exiting(*_: Any, **__: Any) -> bool:
    return background.exiting.is_set()


class LocalModel(Provider):
    can_be_cancelled = False
    takes_limit = is_local = True
    options_class = LocalOptions
    options: LocalOptions

    def __init__(self, name: str, options: LocalOptions) -> None:
        self.options = options
        self.checkpoint = loading.resolve(name, options.revision)
        self._seq2seq = bool(self.checkpoint.config.get("is_encoder_decoder"))

    @property
    def signature(self) -> str:
        resolved = {"revision": self.checkpoint.revision, "max_tokens": self.options.max_tokens}
        return write_signature(f"hf:{self.checkpoint.name}", self.options.chosen() | resolved)

    def concurrency(self, allowed: int) -> int:
        return 1

    def payload(self, request: Request) -> _Payload:
        for number, message in enumerate(request.messages, 1):
            if marks := attachments(message):
                raise InputError(f"it reads only text, and message {number} has {marks[0]}.", place=self.signature)
        payload: _Payload = {"messages": list(map(_for_template, request.messages))}
        if self.options.seed is not None:
            # One seed for all would give every case the same random numbers.
            source = json.dumps([self.options.seed, request.repeat, payload]).encode()
            payload["seed"] = int.from_bytes(hashlib.sha256(source).digest()[:4])
        return payload

    def limit(self, payload: _Payload) -> int:
        return payload.get("max_tokens", self.options.max_tokens)

    def limited(self, payload: _Payload, limit: int) -> _Payload:
        return payload | {"max_tokens": limit}

    async def open(self) -> None:
        await background.in_thread(self._load, awaited_at_exit=True)

    def _load(self) -> None:
        options = self.options
        self._tokenizer = loading.load_tokenizer(self.checkpoint, trust_remote_code=options.trust_remote_code)
        self._model = loading.load_model(
            self.checkpoint,
            "seq2seq" if self._seq2seq else "causal",
            device=options.device,
            dtype=options.dtype,
            trust_remote_code=options.trust_remote_code,
        )

    async def close(self) -> None:
        del self._model

    async def send(self, payload: _Payload, timeout: float) -> Reply:
        deadline, model = time.monotonic() + timeout, self._model
        try:
            return await background.in_thread(lambda: self._generate(model, payload, deadline), awaited_at_exit=True)
        except (CallError, InputError, TimeoutError):
            raise
        except Exception as error:  # such as a chat template that has no system role, or memory that ran out
            raise CallError(brief(f"{type(error).__name__}: {error}"), "setup") from None

    def _encode(self, messages: list[Mapping[str, object]]) -> Any:
        if self._tokenizer.chat_template:
            return self._tokenizer.apply_chat_template(
                messages, add_generation_prompt=True, return_dict=True, return_tensors="pt"
            )
        if len(messages) > 1:
            fix = "use a prompt that is plain text, or an instruction-tuned chat model."
            raise InputError("it has no chat template for several messages.", place=self.checkpoint.place, fix=fix)
        return self._tokenizer(messages[0]["content"], return_tensors="pt", return_token_type_ids=False)

    def _room(self, model: Any, length: int, limit: int) -> int:
        """How many tokens the reply may have."""
        window = getattr(model.config.get_text_config(), "max_position_embeddings", None)
        if not length or (window and length >= window):
            raise CallError(f"the prompt has {length} tokens, and the model's context holds {window}", "request")
        if not window:
            return limit
        return min(limit, window if self._seq2seq else window - length)

    def _sampling(self) -> dict[str, Any]:
        """What the user did not set is left to the model's own generation config."""
        if self.options.temperature == 0:
            return {"do_sample": False}
        chosen = {name: value for name, value in self.options.chosen().items() if name in ("temperature", "top_p")}
        return chosen | {"do_sample": True} if chosen else {}

    def _generate(self, model: Any, payload: _Payload, deadline: float) -> Reply:
        torch = loading.import_torch()
        with _generating, loading.quiet(), torch.inference_mode():
            inputs = self._encode(payload["messages"]).to(model.device)
            length = inputs["input_ids"].shape[1]
            room = self._room(model, length, self.limit(payload))
            with torch.random.fork_rng(devices=[], enabled="seed" in payload):
                if "seed" in payload:
                    torch.manual_seed(payload["seed"])
                limits = {"max_new_tokens": room, "max_time": max(deadline - time.monotonic(), 0)}
                output = model.generate(**inputs, **limits, **self._sampling(), stopping_criteria=[_is_exiting])
                tokens = output[0, 1 if self._seq2seq else length :]
        if time.monotonic() >= deadline or background.exiting.is_set():
            raise TimeoutError
        ends = model.generation_config.eos_token_id
        ends_itself = int(tokens[-1]) in (ends if isinstance(ends, list) else [ends])
        # BART and Marian write the end token in the last place that is allowed, whatever they had left to say.
        finished = len(tokens) < room or (ends_itself and model.generation_config.forced_eos_token_id is None)
        text = self._tokenizer.decode(tokens, skip_special_tokens=True)
        return Reply(text, "complete" if finished else "truncated", None if finished else CUT_OFF, length, len(tokens))
