"""Load a tokeniser and a model with transformers: quietly, whole or not at all, and with no remote code unasked.

checkpoint = resolve("distilbert/distilgpt2")
tokenizer = load_tokenizer(checkpoint)
model = load_model(checkpoint, "causal", device="auto")
"""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, Literal, TypeAlias

from textgauge.errors import InputError, ModelError, TextgaugeError, counted, import_extra
from textgauge.models.local.checkpoints import Checkpoint, check_hub, first_line, is_cached, resolve

__all__ = ["Checkpoint", "Dtype", "Task", "choose_device", "load_model", "load_tokenizer", "quiet", "resolve"]

Dtype: TypeAlias = Literal["float32", "bfloat16", "float16"]
Task: TypeAlias = Literal["encoder", "causal", "seq2seq", "classifier"]

_AUTO_CLASSES = {
    "encoder": "AutoModel",
    "causal": "AutoModelForCausalLM",
    "seq2seq": "AutoModelForSeq2SeqLM",
    "classifier": "AutoModelForSequenceClassification",
}
_UNUSED_BY_ENCODING = re.compile(r"(^|\.)(pooler|decoder)\.")


def import_torch() -> Any:
    return import_extra("torch", "neural", "a local model")


def import_transformers() -> Any:
    import_torch()  # without it transformers imports, with a notice, and fails later
    return import_extra("transformers", "neural", "a local model")


@contextmanager
def quiet() -> Iterator[None]:
    """Hold back transformers' notices and its bars for loading. The hub's bars for downloads stay."""
    logging = import_transformers().utils.logging
    with warnings.catch_warnings(), ExitStack() as undo:
        undo.callback(logging.set_verbosity, logging.get_verbosity())
        logging.set_verbosity(logging.CRITICAL)
        if logging.is_progress_bar_enabled():
            undo.callback(logging.enable_progress_bar)
            logging.disable_progress_bar()
            import_extra("huggingface_hub.utils", "neural", "a local model").enable_progress_bars()
        warnings.simplefilter("ignore")
        yield


def choose_device(wanted: str = "auto") -> str:
    """The device that `wanted` names, if this machine has it. auto is CUDA, else Apple's MPS, else the CPU."""
    found = re.fullmatch(r"auto|cpu|mps|cuda(?::(\d+))?", wanted := wanted.lower())
    if found is None:
        raise InputError(f'"{wanted}" is not a device.', place="device", fix="use auto, cpu, cuda, cuda:N or mps.")
    if wanted == "cpu":
        return wanted
    torch = import_torch()
    cards = torch.cuda.device_count() if torch.cuda.is_available() else 0
    has_mps = torch.backends.mps.is_available()
    if wanted == "auto":
        return "cuda" if cards else "mps" if has_mps else "cpu"
    if has_mps if wanted == "mps" else int(found[1] or 0) < cards:
        return wanted
    seen = "no MPS device" if wanted == "mps" else counted(cards, "CUDA device")
    raise InputError(
        f"{wanted} is not available: torch {torch.__version__} sees {seen}.",
        place="device",
        fix="use auto or cpu, or install a build of torch for this device.",
    )


def load_tokenizer(checkpoint: Checkpoint, *, trust_remote_code: bool = False) -> Any:
    def load(location: str, **where: Any) -> Any:
        tokenizer = import_transformers().AutoTokenizer.from_pretrained(location, **where)
        # Without its files, transformers makes a tokeniser that knows only the special tokens.
        if len(tokenizer) <= len(tokenizer.all_special_ids) + 2:
            raise OSError("it has no tokeniser files")
        return tokenizer

    started = checkpoint.is_folder or is_cached(checkpoint, "tokenizer_config.json")
    return _load(checkpoint, load, trust_remote_code, try_cache=started)


def load_model(
    checkpoint: Checkpoint,
    task: Task,
    *,
    device: str = "auto",
    dtype: Dtype = "float32",
    trust_remote_code: bool = False,
    layers: int | None = None,
) -> Any:
    """The model, ready for inference on its device. With `layers`, the later ones are never read."""
    if task == "causal":
        check_causal(checkpoint)
    device = choose_device(device)

    def load(location: str, **where: Any) -> Any:
        transformers = import_transformers()
        config = transformers.AutoConfig.from_pretrained(location, **where)
        if task == "causal" and _reads_both_ways(config):
            raise _not_causal(checkpoint, "a masked language model")
        if layers is not None:
            _keep_layers(config, layers)
        model, report = getattr(transformers, _AUTO_CLASSES[task]).from_pretrained(
            location, config=config, dtype=getattr(import_torch(), dtype), output_loading_info=True, **where
        )
        _check_whole(checkpoint, task, report["missing_keys"])
        if task == "encoder" and config.is_encoder_decoder:
            model = model.get_encoder()
        return model.eval().requires_grad_(False).to(device)

    return _load(checkpoint, load, trust_remote_code)


def check_causal(checkpoint: Checkpoint) -> None:
    """Refuse, before anything is loaded, a model whose config shows that it does not predict the next token."""
    if checkpoint.config.get("is_encoder_decoder"):
        raise _not_causal(checkpoint, "an encoder-decoder model")
    if any(name.endswith("ForMaskedLM") for name in checkpoint.config.get("architectures") or ()):
        raise _not_causal(checkpoint, "a masked language model")


def _reads_both_ways(config: Any) -> bool:
    """transformers lets BERT and its kin load as causal models, and they then see the token that they predict."""
    masked = type(config) in import_transformers().MODEL_FOR_MASKED_LM_MAPPING
    return masked and not (getattr(config, "is_decoder", False) or getattr(config, "causal", False))


def _not_causal(checkpoint: Checkpoint, kind: str) -> InputError:
    return InputError(
        f"this is {kind}, so it gives no probability to a token from the tokens before it alone.",
        place=checkpoint.place,
        fix="use a causal language model, such as openai-community/gpt2.",
    )


def _keep_layers(config: Any, layers: int) -> None:
    config.num_hidden_layers = layers
    if isinstance(vars(config).get("layer_types"), list):
        config.layer_types = config.layer_types[:layers]


def _check_whole(checkpoint: Checkpoint, task: Task, missing: list[str]) -> None:
    """transformers fills the weights that a checkpoint lacks with random numbers."""
    needed = sorted(key for key in missing if task != "encoder" or not _UNUSED_BY_ENCODING.search(key))
    if needed:
        raise ModelError(
            f"its files lack {counted(len(needed), 'weight')} that it needs here, such as {needed[0]}.",
            place=checkpoint.place,
            fix="use a checkpoint that was trained for this use, and saved whole.",
        )


def _load(checkpoint: Checkpoint, load: Callable[..., Any], trust_remote_code: bool, *, try_cache: bool = True) -> Any:
    """Call `load` on the files at hand, and go to the hub only if that fails."""
    at_hand = partial(load, str(checkpoint.folder), local_files_only=True, trust_remote_code=trust_remote_code)
    try:
        with quiet():
            if checkpoint.is_folder:
                return at_hand()
            if try_cache:
                # By its folder, since by its name the hub's client would still go online. A file that is yet to be
                # downloaded shows as any of these errors, depending on the file and on the version of transformers.
                try:
                    return at_hand()
                except (OSError, TypeError, AttributeError, ValueError, ImportError) as error:
                    if isinstance(error, TextgaugeError):
                        raise
            check_hub(checkpoint.name, checkpoint.revision)
            return load(checkpoint.name, revision=checkpoint.revision, trust_remote_code=trust_remote_code)
    except TextgaugeError:
        raise
    except Exception as error:
        raise _failure(checkpoint, error) from error


def _failure(checkpoint: Checkpoint, error: Exception) -> ModelError:
    if "trust_remote_code" in str(error):
        cause = "it comes with code of its own, which is never run unasked."
        fix = "read that code; if you trust it, add trust_remote_code=true."
    else:
        cause = f"it cannot be loaded: {first_line(error)}."
        fix = "check that its files are whole, that it fits in memory, and that transformers is new enough for it."
    return ModelError(cause, place=checkpoint.place, fix=fix)
