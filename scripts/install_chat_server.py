"""Install the real chat server that the tests talk to: llama.cpp from conda-forge, and SmolLM2 in its format.

Everything goes into a cache outside the repository, and what is there already is kept. It needs micromamba
on the PATH, and the packages of the `test` group.

    python scripts/install_chat_server.py
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
HOME = Path(os.environ.get("TEXTGAUGE_CHAT_SERVER") or _CACHE / "textgauge-tests" / "chat-server")
_PROGRAMS = HOME / "llama" / "bin"
SERVER = _PROGRAMS / "llama-server"
ACTIONLINT = _PROGRAMS / "actionlint"  # checks the workflow that `textgauge init` writes
WEIGHTS = HOME / "smollm2.gguf"


def install_programs() -> None:
    if not shutil.which("micromamba"):
        sys.exit("micromamba is not on the PATH. It installs llama.cpp, which the tests of the model providers run.")
    packages = ["llama.cpp=*=cpu*", "actionlint"]
    subprocess.run(["micromamba", "create", "-qy", "-p", _PROGRAMS.parent, "-c", "conda-forge", *packages], check=True)


def describe_network(writer, config: dict) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def describe_tokenizer(writer, folder: Path) -> None:
    import gguf

    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    by_id = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    control = {added["id"] for added in tokenizer["added_tokens"]}
    numbers = range(len(by_id))
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([by_id[number] for number in numbers])
    writer.add_token_types([gguf.TokenType.CONTROL if each in control else gguf.TokenType.NORMAL for each in numbers])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def interleaved(matrix, heads: int):
    """transformers rotates each head's first half against its second; llama.cpp rotates neighbouring rows."""
    halves = matrix.reshape(heads, 2, -1, matrix.shape[-1])
    return halves.transpose(0, 2, 1, 3).reshape(matrix.shape)


def add_weights(writer, folder: Path, config: dict) -> None:
    import gguf
    from safetensors.torch import load_file

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotated = {"q_proj.weight": config["num_attention_heads"], "k_proj.weight": config["num_key_value_heads"]}
    for name, tensor in load_file(folder / "model.safetensors").items():
        values = tensor.float().numpy()
        for suffix, heads in rotated.items():
            if name.endswith(suffix):
                values = interleaved(values, heads)
        precision = "float32" if values.ndim == 1 else "float16"
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), values.astype(precision))


def convert_model() -> None:
    import gguf
    from huggingface_hub import snapshot_download

    folder = Path(snapshot_download(MODEL, allow_patterns=["*.json", "*.txt", "model.safetensors"]))
    config = json.loads((folder / "config.json").read_bytes())
    full, draft = WEIGHTS.with_suffix(".f16"), WEIGHTS.with_suffix(".draft")
    writer = gguf.GGUFWriter(full, "llama")
    describe_network(writer, config)
    describe_tokenizer(writer, folder)
    add_weights(writer, folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    # Eight bits a weight generate about three times as fast.
    subprocess.run([_PROGRAMS / "llama-quantize", full, draft, "q8_0", "1"], check=True, capture_output=True)
    draft.replace(WEIGHTS)
    full.unlink()


if __name__ == "__main__":
    HOME.mkdir(parents=True, exist_ok=True)
    if not SERVER.exists():
        install_programs()
    if not WEIGHTS.exists():
        convert_model()
    print(f"The chat server is in {HOME}")
