"""The models, layers and baselines that BERTScore's authors chose and measured (bert-score 0.3.13, MIT licence)."""

from typing import TypeAlias

Baseline: TypeAlias = tuple[float, float, float]  # precision, recall, F

MULTILINGUAL = "google-bert/bert-base-multilingual-cased"
MODEL_OF_LANGUAGE = {
    "en": "FacebookAI/roberta-large",
    "zh": "google-bert/bert-base-chinese",
    "tr": "dbmdz/bert-base-turkish-cased",
    "sci": "allenai/scibert_scivocab_uncased",  # bert-score's en-sci, read as a language pair
}

# The layer that agreed best with human ratings of WMT translations.
_LAYERS_BY_OWNER = {
    "albert": {"albert-base-v2": 9, "albert-large-v2": 14, "albert-xlarge-v2": 13, "albert-xxlarge-v2": 8},
    "allenai": {"scibert_scivocab_uncased": 8, "scibert_scivocab_cased": 9, "longformer-base-4096": 7},
    "dbmdz": {"bert-base-turkish-cased": 10},
    "distilbert": {"distilbert-base-uncased": 5, "distilbert-base-multilingual-cased": 5, "distilroberta-base": 5},
    "facebook": {"bart-base": 6, "bart-large": 10, "bart-large-cnn": 10, "bart-large-mnli": 11},
    "FacebookAI": {
        "roberta-base": 10,
        "roberta-large": 17,
        "roberta-large-mnli": 19,
        "xlm-roberta-base": 9,
        "xlm-roberta-large": 17,
    },
    "google": {"electra-base-discriminator": 9, "mt5-small": 8, "mt5-base": 11, "mt5-large": 19},
    "google-bert": {
        "bert-base-uncased": 9,
        "bert-large-uncased": 18,
        "bert-base-multilingual-cased": 9,
        "bert-base-chinese": 8,
    },
    "google-t5": {"t5-small": 6, "t5-base": 11, "t5-large": 23},
    "microsoft": {
        "deberta-base": 9,
        "deberta-base-mnli": 9,
        "deberta-large": 16,
        "deberta-large-mnli": 18,
        "deberta-xlarge": 18,
        "deberta-xlarge-mnli": 40,
        "deberta-v2-xlarge-mnli": 17,
        "deberta-v2-xxlarge-mnli": 22,
        "deberta-v3-base": 9,
        "deberta-v3-large": 12,
        "mdeberta-v3-base": 10,
        "mpnet-base": 8,
    },
    "xlnet": {"xlnet-base-cased": 5, "xlnet-large-cased": 7},
}
LAYERS = {f"{owner}/{name}": layer for owner, layers in _LAYERS_BY_OWNER.items() for name, layer in layers.items()}
_BEYOND_ENGLISH = ("multilingual", "xlm-", "mt5-", "mdeberta", "chinese", "turkish")
ENGLISH_MODELS = frozenset(name for name in LAYERS if not any(mark in name for mark in _BEYOND_ENGLISH))
_FULL_NAMES = {spelling.lower(): name for name in LAYERS for spelling in (name, name.partition("/")[2])}

# The mean score of unrelated sentences, by model and language, at the model's layer above and without idf.
BASELINES: dict[str, dict[str, Baseline]] = {
    "FacebookAI/roberta-large": {"en": (0.83150584, 0.8314941, 0.83122575)},
    "FacebookAI/roberta-base": {"en": (0.8146725, 0.8146619, 0.814463)},
    "distilbert/distilbert-base-uncased": {"en": (0.6666034, 0.66660464, 0.66620487)},
    "google-bert/bert-base-uncased": {"en": (0.35375935, 0.3537393, 0.35219112)},
    "google-bert/bert-base-chinese": {"zh": (0.54804957, 0.5480091, 0.54755783)},
    "microsoft/deberta-large-mnli": {"en": (0.45358238, 0.45362508, 0.45173016)},
    "microsoft/deberta-xlarge-mnli": {"en": (0.5169066, 0.5170288, 0.5150192)},
    MULTILINGUAL: {
        "cs": (0.6044539, 0.6045382, 0.604006),
        "de": (0.61532813, 0.61528224, 0.6147353),
        "en": (0.6320527, 0.6320019, 0.63146895),
        "es": (0.63474494, 0.6346978, 0.6342529),
        "et": (0.61113626, 0.6111767, 0.6106605),
        "fi": (0.6112424, 0.6111909, 0.6107369),
        "fr": (0.62573117, 0.62573653, 0.6252499),
        "it": (0.62051994, 0.6205607, 0.62006223),
        "lv": (0.61489826, 0.6149375, 0.614489),
        "pt": (0.6314677, 0.6314837, 0.63099706),
        "zh": (0.62840384, 0.62833464, 0.62803453),
    },
}


def full_name(model: str) -> str:
    """The hub knows its oldest models without their owner too.

    >>> full_name("roberta-base"), full_name("someone/roberta-base")
    ('FacebookAI/roberta-base', 'someone/roberta-base')
    """
    return _FULL_NAMES.get(model.lower(), model)
