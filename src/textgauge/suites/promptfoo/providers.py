"""promptfoo's providers as the specs of models. No key that a config holds is copied."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from textgauge.core.spec import write_value
from textgauge.errors import InputError
from textgauge.models.privacy import is_secret_name
from textgauge.models.spec import provider_of
from textgauge.suites.promptfoo.adapters import Adapters
from textgauge.suites.promptfoo.source import Located, Source, UnconvertibleError, split_function
from textgauge.suites.promptfoo.templates import PLAIN_VARIABLE, has_tags

_OPTIONS = {
    "temperature": "temperature",
    "top_p": "top_p",
    "max_tokens": "max_tokens",
    "max_output_tokens": "max_tokens",
    "maxOutputTokens": "max_tokens",
    "max_completion_tokens": "max_tokens",
    "num_predict": "max_tokens",
    "stop": "stop",
    "stop_sequences": "stop",
    "seed": "seed",
    "reasoning_effort": "effort",
    "apiBaseUrl": "base_url",
    "apiKeyEnvar": "api_key_env",
    "apiVersion": "api_version",
    "topP": "top_p",
    "region": "region",
    "projectId": "project",
}
_ONLY_FOR = {
    "seed": ("openai", "azure", "gemini", "vertex", "ollama"),
    "apiVersion": ("azure",),
    "region": ("bedrock", "vertex"),
    "projectId": ("vertex",),
}
_SENT_AS_THEY_ARE = ("response_format", "tool_choice", "presence_penalty", "frequency_penalty", "top_k", "thinking")
# Hosts that speak OpenAI's protocol, each with its address and the variable of its key.
_COMPATIBLE = {
    "openrouter": ("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "groq": ("https://api.groq.com/openai/v1", "GROQ_API_KEY"),
    "mistral": ("https://api.mistral.ai/v1", "MISTRAL_API_KEY"),
    "deepseek": ("https://api.deepseek.com/v1", "DEEPSEEK_API_KEY"),
    "togetherai": ("https://api.together.xyz/v1", "TOGETHER_API_KEY"),
    "xai": ("https://api.x.ai/v1", "XAI_API_KEY"),
}
_CHAT_SCHEMES = ("openai", "azure", "anthropic", "gemini", "vertex", "bedrock", "ollama")
_NOT_CHAT = ("embedding", "embeddings", "image", "assistant", "realtime", "moderation", "transcription", "video")
_TOOLS_AS_OURS = ("openai:", "azure:", "ollama:")  # the others have shapes of their own
_TOOLS_IN_EXTRA = ("openai:", "azure:", "anthropic:")  # whose requests take any field
_ENVIRONMENT = re.compile(r"\{\{\s*env\.(\w+)\s*\}\}")
_RESPONSE_PATH = re.compile(r"(?:json|data)((?:\.\w+|\[\d+\])+);?")


@dataclass(frozen=True)
class Model:
    name: str
    spec: str
    tools: Any = None  # as a suite would list them
    spec_with_tools: str | None = None  # which sends them itself, as the config has them

    @property
    def is_chat_model(self) -> bool:
        return not self.spec.startswith(("python:", "http:", "https:"))


class Providers:
    def __init__(self, source: Source, adapters: Adapters) -> None:
        self.source = source
        self.adapters = adapters
        self.pairings: dict[tuple[str, str], None] = {}  # each key that the models send, with the address

    def model(self, node: Located) -> Model | None:
        node = self.source.resolved(node)
        if isinstance(node.value, dict) and "id" not in node.value and len(node.value) == 1:
            ((name, _),) = node.value.items()
            node = replace(node.at(name), value=node.at(name).mapping() | {"id": name})
        elif isinstance(node.value, str):
            node = replace(node, value={"id": node.value})
        if not isinstance(identifier := node.at("id").value, str):
            raise InputError("this provider has no id.", place=node.place, fix="add one, as in id: openai:NAME.")
        config = node.at("config")
        try:
            spec = self._spec(identifier, node, config)
        except UnconvertibleError as error:
            self.source.lose(node, f"the provider {identifier.partition('?')[0]}", str(error))
            return None
        self.source.lose_others(node, ("id", "label", "config"))
        name = str(node.at("label").value or _short_name(identifier, spec))
        takes_tools = spec.startswith((*_TOOLS_AS_OURS, *_TOOLS_IN_EXTRA))
        if not (tools := self.source.resolved(config.at("tools")).value if takes_tools else None):
            return Model(name, spec)
        return Model(name, spec, _as_ours(tools), self._with_tools(identifier, config, tools))

    def _with_tools(self, identifier: str, config: Located, tools: Any) -> str | None:
        scheme, _, rest = identifier.partition(":")
        head, options = self._chat_model(scheme, rest, config)
        options["extra"] |= {"tools": tools}
        return self._checked(head, options) if head.startswith(_TOOLS_IN_EXTRA) else None

    def judge(self, node: Located) -> str | None:
        """A grader may be given for each kind of model, of which only the one for text matters."""
        is_by_kind = isinstance(node.value, dict) and "text" in node.value
        model = self.model(node.at("text") if is_by_kind else node)
        return model.spec if model else None

    def _spec(self, identifier: str, node: Located, config: Located) -> str:
        scheme, _, rest = identifier.partition(":")
        name, function = split_function(identifier.removeprefix("python:"))
        if identifier == "echo":
            return f"python:{self.adapters.use('echo')}"
        if name.endswith(".py") and scheme != "exec":
            loading = self.adapters.loading(self.source.paths_of(replace(node, value=name))[0], function or "call_api")
            why = "its call_api gets the prompt and its config, but an empty context."
            self.source.change(node, f"the provider {identifier}", why)
            body = f"return _answer({loading}, prompt, {self._without_keys(config)!r})"
            return f"python:{self.adapters.define('provider', 'prompt', body)}"
        if scheme in ("http", "https"):
            return self._checked(*self._application(identifier if rest else config.at("url").value, config))
        return self._checked(*self._chat_model(scheme, rest, config))

    def _chat_model(self, scheme: str, rest: str, config: Located) -> tuple[str, dict[str, Any]]:
        options: dict[str, Any] = {}
        kind, _, name = rest.partition(":")
        if kind in _NOT_CHAT:
            raise UnconvertibleError("it is not a chat model.")
        if kind not in ("chat", "messages", "completion", "responses", "converse"):
            name = rest
        if scheme in _COMPATIBLE:
            options["base_url"], options["api_key_env"] = _COMPATIBLE[scheme]
        own = {"azureopenai": "azure", "google": "gemini", **dict.fromkeys(_COMPATIBLE, "openai")}.get(scheme, scheme)
        if own not in _CHAT_SCHEMES or not name:
            raise UnconvertibleError("textgauge's manual, under Models, says how to reach others.")
        settings = config.mapping()
        taken = [key for key in _OPTIONS if own in _ONLY_FOR.get(key, [own])]
        options |= {_OPTIONS[key]: value for key, value in settings.items() if key in taken}
        if own == "vertex" and "region" in options:
            options["location"] = options.pop("region")
        if host := settings.get("apiHost"):
            options["base_url"] = f"https://{host}" + ("/v1" if own == "openai" else "")
        if kind == "responses":
            options["api"] = "responses"
        prices: list[Any] = [settings.get(key, settings.get("cost")) for key in ("inputCost", "outputCost")]
        if all(type(price) in (int, float) for price in prices):  # for one token
            options["input_price"], options["output_price"] = (round(price * 1e6, 9) for price in prices)
        extra = {key: self.source.resolved(config.at(key)).value for key in _SENT_AS_THEY_ARE if key in settings}
        options |= {"extra": extra | config.at("passthrough").mapping(), "headers": self._headers(config.at("headers"))}
        handled = ("apiHost", "inputCost", "outputCost", "cost", "passthrough", "headers", "apiKey")
        tools = ("tools",) if f"{own}:" in (*_TOOLS_AS_OURS, *_TOOLS_IN_EXTRA) else ()
        self.source.lose_others(config, (*taken, *_SENT_AS_THEY_ARE, *handled, *tools))
        if found := _ENVIRONMENT.fullmatch(str(settings.get("apiKey"))):
            options["api_key_env"] = found[1]
        elif settings.get("apiKey"):
            self.source.lose(config.at("apiKey"), "the setting apiKey", "name its variable in the model's api_key_env.")
        return f"{own}:{name}", options

    def _application(self, url: Any, config: Located) -> tuple[str, dict[str, Any]]:
        settings = config.mapping()
        if not isinstance(url, str) or has_tags(url):
            raise UnconvertibleError("its address is missing, or is a template.")
        if str(settings.get("method", "POST")).upper() != "POST" or not isinstance(settings.get("body"), dict):
            raise UnconvertibleError("only a POST with a JSON object as its body can be made.")
        if settings.get("transformRequest"):
            raise UnconvertibleError("its transformRequest is code.")
        body = PLAIN_VARIABLE.sub(
            lambda found: "{input}" if found[1] == "prompt" else f"{{{found[1]}}}",
            json.dumps(self._without_keys(config.at("body"))),
        )
        if "input" in PLAIN_VARIABLE.findall(json.dumps(settings["body"])):
            self.source.change(
                config.at("body"), "the variable input", "in a body, it now stands for the whole prompt."
            )
        if re.search(r"\{\{|\{%", body):
            raise UnconvertibleError("its body has a template with more than names in it.")
        options = {"body": json.loads(body), "headers": self._headers(config.at("headers"))}
        if expression := settings.get("transformResponse", settings.get("responseParser")):
            if not (path := _RESPONSE_PATH.fullmatch(str(expression).strip())):
                raise UnconvertibleError("its transformResponse is more than a path.")
            options["reply"] = ".".join(re.findall(r"\w+", path[1]))
        self.source.lose_others(config, ("url", "method", "body", "headers", "transformResponse", "responseParser"))
        return url, options

    def _headers(self, node: Located) -> dict[str, str]:
        headers = {}
        for name, value in node.mapping().items():
            text = _ENVIRONMENT.sub(r"${\1}", str(value))
            if has_tags(text) or (is_secret_name(name) and text == str(value)):
                self.source.lose(node.at(name), f"the header {name}", "add it to the model's headers, as $VARIABLE.")
            elif (name.lower(), text) != ("content-type", "application/json"):
                headers[name] = text
        return headers

    def _without_keys(self, node: Located) -> dict[str, Any]:
        for name in filter(is_secret_name, node.mapping()):
            self.source.lose(node.at(name), f"the setting {name}", "it may be a key, which is never copied.")
        return {
            name: self._without_keys(node.at(name)) if isinstance(value, dict) else value
            for name, value in node.mapping().items()
            if not is_secret_name(name)
        }

    def _checked(self, head: str, options: Mapping[str, Any]) -> str:
        given = {name: value for name, value in options.items() if value not in (None, {})}
        if any(isinstance(value, str) and has_tags(value) for value in (head, *given.values())):
            raise UnconvertibleError("its id or a setting is a template.")
        spelled = (
            f"{name}={json.dumps(value) if isinstance(value, dict | list) else write_value(value)}"
            for name, value in given.items()
        )
        spec = ",".join([head, *spelled])
        try:
            self.pairings |= dict.fromkeys(provider_of(spec).pairings)
        except InputError as error:
            raise UnconvertibleError(error.cause) from None
        return spec


def _as_ours(tools: Any) -> list[Any] | None:
    """None unless all are functions: a provider's own tools, such as its web search, have no place in a suite."""
    functions = []
    for tool in tools if isinstance(tools, list) else [tools]:
        if isinstance(tool, dict) and tool.keys() - {"description"} == {"name", "input_schema"}:
            described = {key: value for key, value in tool.items() if key != "input_schema"}
            tool = {"type": "function", "function": described | {"parameters": tool["input_schema"]}}
        if not isinstance(tool, dict) or tool.get("type") != "function":
            return None
        functions.append(tool)
    return functions


def _short_name(identifier: str, spec: str) -> str:
    if spec.startswith("http"):
        return spec.partition("//")[2].partition("/")[0].partition(",")[0]
    if spec.startswith("python:"):
        return identifier.rpartition("/")[2].removeprefix("python:").replace(".py", "")
    return spec.partition(",")[0].partition(":")[2]
