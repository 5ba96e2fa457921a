"""The model-based metrics done the plain way, with transformers alone: oracles for the tests, peers for the races."""

import math
import string
from functools import cache

import numpy as np

DISTILBERT = "distilbert/distilbert-base-uncased"
DISTILGPT2 = "distilbert/distilgpt2"
ROBERTA = "FacebookAI/roberta-base"


@cache
def bert_score_peer(model, layer, idf_texts=None):
    from bert_score import BERTScorer

    return BERTScorer(
        model_type=model, num_layers=layer, device="cpu", nthreads=0, idf=bool(idf_texts), idf_sents=idf_texts
    )


@cache
def loaded(name, auto_class="AutoModel"):
    import transformers

    return transformers.AutoTokenizer.from_pretrained(name), getattr(transformers, auto_class).from_pretrained(name)


def _masses_and_vectors(texts, stopwords):
    import torch

    tokenizer, model = loaded(DISTILBERT)
    for start in range(0, len(texts), 256):
        batch = tokenizer(texts[start : start + 256], padding=True, truncation=True, return_tensors="pt")
        with torch.inference_mode():
            states = model(input_ids=batch["input_ids"], attention_mask=batch["attention_mask"])[0]
        for ids, vectors in zip(batch["input_ids"].tolist(), states.double().numpy(), strict=True):
            idle = {"[PAD]", *string.punctuation, *stopwords}
            kept = vectors[[word not in idle and "##" not in word for word in tokenizer.convert_ids_to_tokens(ids)]]
            yield np.full(len(kept), 1 / len(kept)), kept / np.linalg.norm(kept, axis=1, keepdims=True)


def transport_by_pot(ours, theirs, costs):
    import ot

    return ot.emd2(ours, theirs, costs)


def plain_mover_scores(predictions, references, stopwords=(), transport=transport_by_pot):
    from scipy.spatial.distance import cdist

    sides = zip(_masses_and_vectors(predictions, stopwords), _masses_and_vectors(references, stopwords), strict=True)
    return [1 / (1 + transport(ours, theirs, cdist(here, there))) for (ours, here), (theirs, there) in sides]


def padded_perplexities(texts, batch_size=1, name=DISTILGPT2):
    """Each text after a start token, in batches in input order, each padded to its own longest."""
    import torch

    tokenizer, model = loaded(name, "AutoModelForCausalLM")
    perplexities = []
    for start in range(0, len(texts), batch_size):
        rows = tokenizer(texts[start : start + batch_size], add_special_tokens=False)["input_ids"]
        rows = [torch.tensor([tokenizer.bos_token_id, *ids]) for ids in rows]
        labels = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-100)
        with torch.inference_mode():
            logits = model(input_ids=labels.clamp(min=0), attention_mask=(labels >= 0).long(), use_cache=False).logits
            targets = torch.nn.functional.pad(labels[:, 1:], (0, 1), value=-100)
            losses = torch.nn.functional.cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction="none")
        totals = losses.view(len(rows), -1).double().sum(dim=1).tolist()
        perplexities += [math.exp(total / (len(row) - 1)) for total, row in zip(totals, rows, strict=True)]
    return perplexities


def entailment_pair_by_pair(name, pairs):
    """For each premise and hypothesis: entailment, contradiction."""
    import torch

    tokenizer, model = loaded(name, "AutoModelForSequenceClassification")
    model.float()  # the checkpoint may be stored at half precision
    wanted = [model.config.label2id[label] for label in ("entailment", "contradiction")]
    with torch.inference_mode():
        rows = [model(**tokenizer(*pair, return_tensors="pt")).logits[0].softmax(-1)[wanted].tolist() for pair in pairs]
    return np.array(rows).reshape(-1, 2)
