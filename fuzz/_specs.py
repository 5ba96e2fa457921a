"""Specs of metrics and models, and times."""

import json
from datetime import UTC, datetime, timedelta, timezone

from hypothesis import given
from hypothesis import strategies as st

from fuzz._inputs import NUMBERS, attempt, mangled, scalars, texts, values
from textgauge.core import registry
from textgauge.core.options import options_of
from textgauge.core.spec import parse_spec, write_spec, write_value
from textgauge.feedback.times import Clock, duration, moment_of, write_time
from textgauge.models.spec import provider_of

_SPECS = [
    "bleu:weights=[0.5,0.5],lowercase=true|references=2,version=1.0",
    'f1:labels=["a,b","c"],average=macro',
    "rougeL:stem=true,lang=en,part=recall",
    "ndcg@10:gain=exponential",
    'kappa:labels=[1,2],weights="linear"',
]
# Nothing here is ever called: building a provider only reads its spec.
_URL = "http://127.0.0.1:1/v1"
_MODELS = [
    f'openai:m,base_url={_URL},temperature=0,stop=["a","b"],extra={{"top_k": 4}}',
    f"anthropic:m,base_url={_URL},max_tokens=9,input_price=1,output_price=2.5",
    f'{_URL}?a=1,2,body={{"q": "{{input}}"}},reply=data.0.text,headers={{"X": "$Y"}}',
]
_TIMES = [
    "2026-03-01T09:30:00.5+01:00",
    "20260301T093000Z",
    "Sun, 01 Mar 2026 09:30:00 GMT+0100 (CET)",
    "3/14/2026 9:30 pm",
    "1772357400000",
    "12.5 days",
]
_names = st.from_regex(r"[a-z][a-z_]{0,5}", fullmatch=True)
_plain_metrics = [entry for entry in registry.built_in().values() if "model" not in options_of(entry.load())]


@given(_names, st.dictionaries(_names, texts | st.lists(values, max_size=3)), st.dictionaries(_names, texts))
def spec_round_trip(name, options, facts):
    spec = parse_spec(write_spec(name, {key: write_value(value) for key, value in options.items()}, facts))
    assert (spec.name, spec.options, spec.facts) == (name, options, facts)


def _spells_itself(metric):
    assert metric is None or registry.metric(str(metric)) == metric


@given(mangled(_SPECS, ["@", "k=", "=none", ",beta=", '\\"']))
def metric_spec(text):
    _spells_itself(attempt(registry.metric, text))


@given(st.sampled_from(_plain_metrics), st.data())
def metric_options(entry, data):
    option = data.draw(st.sampled_from(list(options_of(entry.load()).values())))
    words = st.sampled_from([*option.accepts.split(" | "), *NUMBERS])
    value = data.draw(words | (scalars | st.lists(scalars, max_size=3)).map(write_value))
    _spells_itself(attempt(registry.metric, f"{entry.name}:{option.name}={value}"))


@given(mangled(_MODELS, ["={", ",a={}", '\\"', "={}"]))
def model_spec(text):
    if provider := attempt(provider_of, text):
        assert provider_of(provider.signature).signature == provider.signature


@given(st.dictionaries(_names, values, max_size=3), texts)
def model_spec_round_trip(more, path):
    body = {"Q": "{input}", **more}
    provider = provider_of(f"{_URL},body={json.dumps(body)},reply={json.dumps(path)}")
    assert (provider.body, provider.options.reply) == (body, path)


@given(
    mangled(_TIMES, ["+", "T", "Z", "24", "99", "Feb", "am", "/"]), st.sampled_from([None, "+05:30", "Europe/Paris"])
)
def time_text(text, zone):
    attempt(duration, text)
    if (time := attempt(Clock.of(zone).read, text)) is not None:
        assert Clock().read(write_time(time)) == time


@given(
    st.datetimes(datetime(1991, 1, 1), datetime(2199, 1, 1), timezones=st.just(UTC)),
    st.integers(-12 * 60, 14 * 60),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S.%f%z", "%a, %d %b %Y %H:%M:%S.%f %z", "%B %d, %Y %I:%M:%S.%f %p %z"]),
)
def time_round_trip(moment, minutes, layout):
    written = moment.astimezone(timezone(timedelta(minutes=minutes))).strftime(layout)
    assert moment_of(Clock().read(written)) == moment
