"""`textgauge import`: converted assertions give promptfoo's verdicts, and nothing is lost in silence."""

import json
from pathlib import Path

import pytest
import yaml

import textgauge as tg
from tests.models.scripted import Raw


@pytest.fixture
def convert(cli, write):
    def call(**config):
        write(
            "pf/promptfooconfig.yaml", json.dumps({"prompts": ["{{text}}"], "providers": ["echo"]} | config, indent=1)
        )
        outcome = cli("import", "pf/promptfooconfig.yaml", "-o", "evaluation/")
        assert outcome.status == 0, outcome.err
        return outcome.out

    return call


def cases(**options):
    return tg.run_project(**options).cases


VERDICTS = [
    ({"type": "equals", "value": 4}, "4", "4.5"),
    ({"type": "equals", "value": True}, "true", "yes"),
    ({"type": "equals", "value": "1e3"}, "1e3", "1000.0"),
    ({"type": "equals", "value": {"a": 1}}, '{ "a": 1 }', '{"a": 2}'),
    ({"type": "contains", "value": "a.b"}, "x a.b", "A.B"),
    ({"type": "icontains", "value": "été"}, "ÉTÉ", "ete"),
    ({"type": "contains-any", "value": ["a+", "b c"]}, "b c", "aa"),
    ({"type": "icontains-any", "value": "x, y"}, "Y", "z"),
    ({"type": "contains-all", "value": ["a", 1]}, "1\na", "a"),
    ({"type": "icontains-all", "value": ["a", "b"]}, "B A", "A"),
    ({"type": "starts-with", "value": "(a)"}, "(a) b", "b (a)"),
    ({"type": "regex", "value": r"^(?<n>\d+)$"}, "12", "12 a"),
    ({"type": "is-json"}, "[1]", "```json\n[1]\n```"),
    ({"type": "is-json", "value": {"required": ["a"]}}, '{"a": 1}', '{"b": 1}'),
    ({"type": "contains-json", "value": {"required": ["a"]}}, 'See {x} {"a": 1}.', 'See {"b": {"a": 1}}.'),
    ({"type": "levenshtein", "value": "kitten", "threshold": 2}, "sittin", "sitting"),
    ({"type": "word-count", "value": {"max": 2}}, "a b", "a b c"),
    ({"type": "rouge-n", "value": "the cat sat down", "threshold": 0.7}, "the cat sat", "a dog sat"),
    ({"type": "bleu", "value": "the cat sat on the mat"}, "the cat sat on the mat too", "the cat sat"),
    ({"type": "python", "value": "len(output) == len(context['vars']['text']) < 3"}, "ab", "abc"),
    ({"type": "python", "value": "n = len(output)\nreturn n / 10\n", "threshold": 0.3}, "abc", "ab"),
    ({"type": "python", "value": "file://check.py", "config": {"word": "yes"}}, "yes", "no"),
    ({"type": "contains", "value": "file://word.txt"}, "a word", "other"),
    ({"$ref": "#/assertionTemplates/polite"}, "please", "now"),
]


def test_assertions_and_their_negations(convert, write):
    grade = "def get_assert(output, context):\n    return {'pass': output == context['config']['word'], 'score': 1}\n"
    write("pf/check.py", grade)
    write("pf/word.txt", "word\n")
    tests, wanted = [], []
    for assertion, good, bad in VERDICTS:
        negated = assertion | {"type": "not-" + assertion.get("type", "contains")}
        for written, text, passes in ((assertion, good, 1), (assertion, bad, 0), (negated, good, 0), (negated, bad, 1)):
            tests.append({"vars": {"text": text}, "assert": [written]})
            wanted.append((written, text, bool(passes)))
    said = convert(tests=tests, assertionTemplates={"polite": {"type": "contains", "value": "please"}})
    assert "Not carried over" not in said
    assert [(*given[:2], case["passed"]) for given, case in zip(wanted, cases(), strict=True)] == wanted


def test_what_is_lost_is_named_and_never_passes(cli, convert):
    sound = {"type": "contains", "value": "a"}
    lost = [
        {"type": "javascript", "value": "output.length > 0"},
        {"type": "not-moderation"},
        {"type": "is-json", "value": {"type": "nonsense"}},
        sound | {"transform": "output.trim()"},
        {"type": "python", "value": "not python ("},
        {"type": "contains", "value": "{{ text.length }}"},
    ]
    tests = [{"vars": {"text": "a"}, "assert": own} for one in lost for own in ([one], [sound, one])]
    tests += [{"vars": {"text": "a"}, "assert": [sound], "options": {"transform": "output.x"}}]
    tests += [{"vars": {"text": "a"}, "assert": [sound, {"type": "latency", "threshold": 9000}], "threshold": 0.5}]
    said = convert(tests=[*tests, "file://more.js"], sharing=True, providers=["echo", "exec: ./bot"])
    for words in ("javascript 'output.length > 0'", "not-moderation", "transform", "not valid Python", "threshold"):
        assert words in said
    for words in ("sharing", "exec: ./bot", "these tests", "13 will fail", "promptfooconfig.yaml:"):
        assert words in said
    assert "sharing" in Path("evaluation/import_notes.txt").read_text()
    assert [case["passed"] for case in cases()] == [False] * 13 + [True]
    assert (cli("run").status, "exists already" in cli("import", "pf").error) == (1, True)


def test_tests_from_tables_files_and_defaults(convert, write):
    rows = ["text,__expected1,__expected2,__description,__metadata:category", "Paris!,icontains: paris,,City,geo"]
    write("pf/t.csv", [*rows, '007,007,"not-contains-any: 8,9",,', "Rome!,Paris,is-json,,"])
    write("pf/more/a.yaml", "- vars: {text: [x, y], end: '?'}\n- vars: {text: 'file://doc.txt'}")
    write("pf/more/b.jsonl", [{"vars": {"text": "no", "end": "!"}}])
    write("pf/doc.txt", "a {brace} ends\n")
    default = {"vars": {"end": "."}, "assert": [{"type": "not-contains", "value": "no{{end}}"}]}
    scenario = {"config": [{"vars": {"text": "s1"}}, {"vars": {"text": "s2"}}], "tests": [{"vars": {"end": ";"}}]}
    prompt = "{{text}}{% if text != '007' %}{{end}}{% endif %}"
    convert(prompts=[prompt], tests=["file://t.csv", "file://more/*"], defaultTest=default, scenarios=[scenario])
    found = cases()
    assert [case["actual"] for case in found if case["passed"]] == [
        *("Paris!.", "007", "x?", "y?", "a {brace} ends.", "s1;", "s2;")
    ]
    assert ([case["actual"] for case in found if not case["passed"]], found[0]["category"]) == (
        ["Rome!.", "no!"],
        "geo",
    )


def test_prompts_reach_the_model_as_promptfoo_would_send_them(convert, server, write):
    write("pf/two.txt", "One {{ input }}\n---\nTwo {literal} {{expected | upper}}\n")
    chat = [{"role": "system", "content": 'Answer as {"id": {{id}}}'}, {"role": "user", "content": "{{input}}"}]
    write("pf/chat.json", json.dumps(chat))
    settings = {"apiBaseUrl": f"{server.url}/v1", "temperature": 0, "stop": ["a,b"], "apiKey": "written-out", "odd": 1}
    said = convert(
        prompts=["file://two.txt", {"id": "file://chat.json", "label": "Chat"}, "Always the same"],
        providers=[{"id": "openai:chat:m", "label": "ours", "config": settings}],
        tests=[{"vars": {"input": 'say "hi"', "expected": "x", "id": 7}, "assert": [{"type": "cost", "threshold": 1}]}],
    )
    matrix = tg.run_project()
    assert list(matrix.runs) == ["ours/two-1", "ours/two-2", "ours/Chat", "ours/prompt"]
    assert server.prompts == ['One say "hi"', "Two {literal} X", 'say "hi"', "Always the same"]
    body = server.calls[2].body
    assert (body["messages"][0]["content"], body["temperature"], body["stop"]) == ('Answer as {"id": 7}', 0, ["a,b"])
    assert "the cost is unknown" in matrix.runs["ours/Chat"].cases[0]["reason"]
    written = "".join(path.read_text() for path in Path("evaluation").glob("*.*") if path.is_file())
    assert ("apiKey" in said, "odd" in said, "written-out" in said + written) == (True, True, False)


def test_python_and_http_providers_and_the_grader(convert, server, write):
    write("pf/bot.py", "def call_api(prompt, options, context):\n    return {'output': options['config']['says']}\n")
    verdict = '{"pass_reasoning": "It is.", "pass": true}'
    server.script = lambda call: Raw({"out": [{"text": call.body["q"]}]}) if call.path == "/bot" else verdict
    http = {"url": f"{server.url}/bot", "body": {"q": "{{prompt}}"}, "transformResponse": "json.out[0].text"}
    grader = {"id": "openai:j", "config": {"apiBaseUrl": f"{server.url}/v1"}}
    convert(
        providers=[{"id": "file://bot.py", "config": {"says": "hello"}}, {"id": "https", "config": http}],
        defaultTest={"options": {"provider": grader}, "assert": [{"type": "llm-rubric", "value": "is polite"}]},
        tests=[{"vars": {"text": "hi"}}],
    )
    found = [run.cases[0] for run in tg.run_project().runs.values()]
    assert [(case["actual"], case["passed"]) for case in found] == [("hello", True), ("hi", True)]


def test_hosted_providers_become_specs(convert):
    vertex = {"id": "vertex:g", "config": {"region": "europe-west4", "projectId": "p"}}
    providers = [
        "ollama:chat:llama3:8b",
        "google:flash",
        vertex,
        "anthropic:messages:c",
        "groq:m",
        "openai:embedding:e",
    ]
    said = convert(providers=[*providers, {"id": "bedrock:a.b:0", "config": {"region": "eu-west-1"}}], tests=[{}])
    assert list(yaml.safe_load(Path("evaluation/textgauge.yaml").read_text())["models"].values()) == [
        "ollama:llama3:8b",
        "gemini:flash",
        "vertex:g,project=p,location=europe-west4",
        "anthropic:c",
        "openai:m,base_url=https://api.groq.com/openai/v1,api_key_env=GROQ_API_KEY",
        "bedrock:a.b:0,region=eu-west-1",
    ]
    assert ("not a chat model" in said, "--send-key GROQ_API_KEY=" in said) == (True, True)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("test_cases: []", "not a promptfoo config"),
        ("prompts: [a]\ntests: file://gone.csv", "c.yaml:2"),
        ("prompts: [a]\ntests:\n  - assert: [{value: 1}]", "c.yaml:3"),
        ("prompts: [a]\ntests: [{vars: 3}]", "c.yaml:2"),
        ("prompts: [a]\ntests: [{$ref: '#/tests/0'}]", "circle"),
        ("prompts: [file://p.py]", "a program makes it"),
    ],
)
def test_bad_input_writes_nothing(cli, write, text, words):
    assert words in cli("import", write("c.yaml", text)).error
    assert not Path("evaluation").exists()


def test_each_model_keeps_its_tools(convert, server):
    schema = {"type": "object"}
    ours = {"type": "function", "function": {"name": "weather", "parameters": schema}}
    theirs, search = {"name": "weather", "input_schema": schema}, {"type": "web_search_20250305", "name": "web_search"}

    def provider(name, tools, path=""):
        return {"id": name, "config": {"tools": tools, "apiBaseUrl": server.url + path}}

    providers = [provider("openai:a", [ours], "/v1"), provider("anthropic:b", [theirs])]
    providers.append(provider("anthropic:c", [theirs, search]))
    assert "Not carried over" not in convert(providers=providers, tests=[{"vars": {"text": "Hi"}}])
    tg.run_project()
    sent = {call.body["model"]: call.body["tools"] for call in server.calls}
    assert sent == {"a": [ours], "b": [theirs], "c": [theirs, search]}
