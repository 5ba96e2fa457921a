import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import textgauge as tg
from tests.plain_models import DISTILBERT, DISTILGPT2
from textgauge.errors import ModelError
from textgauge.models.local.loading import choose_device, load_model, load_tokenizer, resolve

PAIR = ["a cold day"], ["a warm day"]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A small BERT with random weights, in a folder."""
    import torch
    from transformers import BertConfig, BertModel

    folder = tmp_path_factory.mktemp("bert")
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    BertModel(BertConfig(max_position_embeddings=32, **sizes), add_pooling_layer=False).save_pretrained(folder)
    load_tokenizer(resolve(DISTILBERT)).save_pretrained(folder)
    return folder


@pytest.fixture
def folder(saved, tmp_path):
    return shutil.copytree(saved, tmp_path / "my model")


def configure(folder, **changes):
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | changes))


def test_a_folder_is_signed_by_its_files(folder, capfd):
    score = tg.metric("bertscore", model=folder).score(*PAIR)
    assert capfd.readouterr() == ("", "")
    assert "no tuned layer is known" in score.warnings[0]
    (folder / "README.md").write_text("Notes change no score.")
    assert tg.score(score.signature, *PAIR).value == score.value
    configure(folder, layer_norm_eps=0.5)
    assert tg.metric("bertscore", model=folder).score(*PAIR).value != score.value
    with pytest.raises(tg.InputError, match=f"have revision sha256:.*, not {score.metric.revision}"):
        tg.score(score.signature, *PAIR)


def test_a_folder_gets_no_baseline_and_its_own_length_limit(folder):
    with pytest.raises(tg.InputError, match="no baseline is built in"):
        tg.metric("bertscore", model=folder, rescale=True).score(*PAIR)
    assert (
        "limit of 32 tokens"
        in tg.metric("moverscore", model=folder, truncate=True).score(["a " * 31], ["a"]).warnings[0]
    )


def test_later_layers_are_not_loaded(folder):
    assert len(load_model(resolve(str(folder)), "encoder", layers=1).encoder.layer) == 1


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: configure(folder, num_hidden_layers=3), "lack 16 weights"),
        (lambda folder: configure(folder, model_type="unheard-of"), "cannot be loaded"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut short"), "cannot be loaded"),
        (lambda folder: (folder / "model.safetensors").unlink(), "cannot be loaded"),
        (lambda folder: [path.unlink() for path in folder.glob("[tv][o]*")], "cannot be loaded"),
        (lambda folder: (folder / "config.json").write_text("{"), "not a JSON object"),
        (lambda folder: (folder / "config.json").unlink(), "has no config.json"),
        (shutil.rmtree, "no such folder"),
    ],
)
def test_a_damaged_folder_never_gives_a_score(folder, damage, message):
    damage(folder)
    with pytest.raises(tg.TextgaugeError, match=message):
        tg.metric("moverscore", model=folder).score(*PAIR)


@pytest.mark.parametrize("spec", ["bertscore", "moverscore"])
def test_a_model_that_gives_nan_leaves_examples_unscored(folder, spec):
    configure(folder, layer_norm_eps=-1e9)
    score = tg.metric(spec, model=folder).score(*PAIR)
    assert score.unscored == {"the model gave numbers that are not finite": 1}
    assert tg.explain(score.metric, "a", ["b", "c"]).value is None


def test_an_encoder_that_does_not_call_itself_masked_is_still_refused(folder):
    with pytest.raises(tg.InputError, match="a masked language model"):
        tg.metric("perplexity", model=folder, start_token=False).score(["a cold day"])


def test_a_model_that_looks_ahead_is_caught_whatever_its_config_says(folder):
    import torch
    from transformers import XLNetConfig, XLNetLMHeadModel

    torch.manual_seed(0)
    config = XLNetConfig(vocab_size=30522, d_model=16, n_layer=1, n_head=2, d_inner=16, initializer_range=0.2)
    XLNetLMHeadModel(config).save_pretrained(folder)
    with pytest.raises(tg.InputError, match="looks at later tokens"):
        tg.metric("perplexity", model=folder, start_token=False).score(["a cold day"])


def test_a_models_own_code_runs_only_when_asked(folder, tmp_path, monkeypatch):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))
    marker = tmp_path / "ran"
    (folder / "own.py").write_text(
        f"from transformers import BertConfig, BertModel\nopen({str(marker)!r}, 'w').close()\n"
        "class OwnConfig(BertConfig):\n    model_type = 'own'\n"
        "class OwnModel(BertModel):\n    config_class = OwnConfig\n"
    )
    configure(folder, model_type="own", auto_map={"AutoConfig": "own.OwnConfig", "AutoModel": "own.OwnModel"})
    with pytest.raises(ModelError, match="add trust_remote_code=true"):
        tg.metric("moverscore", model=folder).score(*PAIR)
    assert not marker.exists()
    assert tg.metric("moverscore", model=folder, trust_remote_code=True).score(*PAIR).n_scored == 1
    assert marker.exists()


@pytest.mark.parametrize(("cards", "mps", "chosen"), [(2, True, "cuda"), (0, True, "mps"), (0, False, "cpu")])
def test_the_device_is_the_best_that_torch_reports(monkeypatch, cards, mps, chosen):
    monkeypatch.setattr("torch.cuda.is_available", lambda: cards > 0)
    monkeypatch.setattr("torch.cuda.device_count", lambda: cards)
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: mps)
    assert (choose_device(), choose_device(chosen.upper()), choose_device("cpu")) == (chosen, chosen, "cpu")
    with pytest.raises(tg.InputError, match="cuda:2 is not available"):
        choose_device("cuda:2")


def explain_elsewhere(spec, hub, **variables):
    """Run the command in a new process whose hub is `hub`. Its last line says whether torch was loaded."""
    script = "import sys; from textgauge.cli.main import run; print(run(sys.argv[1:]), 'torch' in sys.modules)"
    variables = os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{hub}", "NO_PROXY": "127.0.0.1"} | variables
    arguments = [sys.executable, "-c", script, "explain", "-m", spec, "a cold day", "a warm day"]
    return subprocess.run(arguments, env=variables, capture_output=True, text=True, timeout=120)


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.mark.parametrize(("offline", "message"), [("0", "cannot be reached"), ("1", "HF_HUB_OFFLINE is set")])
def test_no_network_is_an_error_before_torch_loads(closed_port, tmp_path, offline, message):
    done = explain_elsewhere("bertscore", closed_port, HF_HUB_CACHE=str(tmp_path), HF_HUB_OFFLINE=offline)
    assert done.stdout == "3 False\n"
    assert "FacebookAI/roberta-large" in done.stderr
    assert message in " ".join(done.stderr.split())


def test_a_masked_model_is_refused_before_torch_loads(closed_port):
    resolve(DISTILBERT)
    assert explain_elsewhere(f"perplexity:model={DISTILBERT}", closed_port).stdout == "2 False\n"


@pytest.fixture
def empty_hub():
    """The port of a hub without models, and the paths that it was asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def refuse(self):
            asked.append(self.path)
            self.send_error(404)

        do_GET = do_HEAD = refuse

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server.server_port, asked
        server.shutdown()


def test_a_missing_model_is_an_error_after_one_request(empty_hub):
    port, asked = empty_hub
    done = explain_elsewhere("bertscore:model=nobody/nothing", port)
    assert done.stdout == "3 False\n"
    assert "check the spelling" in done.stderr
    assert [path for path in asked if "nobody" in path] == ["/nobody/nothing/resolve/main/config.json"]


def test_a_downloaded_model_asks_the_hub_nothing(empty_hub):
    port, asked = empty_hub
    tg.score(spec := f"perplexity:model={DISTILGPT2}", ["a"])
    done = explain_elsewhere(spec, port)
    assert (done.stdout.splitlines()[-1], done.stderr, asked) == ("0 True", "", [])
