"""How sacrebleu's results and signatures print."""

import json
from collections.abc import Mapping

from textgauge.compat.bridge import version_beside

VERSION = version_beside("2.6.0")


class Score:
    def __init__(self, name: str, score: float) -> None:
        self.name = name
        self.score = score
        # The bootstrap's mean and half its interval's width. Scripts read them under these names.
        self._mean = self._ci = -1.0

    @property
    def _verbose(self) -> str:
        return ""

    def format(self, width: int = 2, score_only: bool = False, signature: str = "", is_json: bool = False) -> str:
        score, mean, margin = (f"{number:.{width}f}" for number in (self.score, self._mean, self._ci))
        confidence = f"μ = {mean} ± {margin}" if self._mean > 0 else ""
        figure = f"{score} ({confidence})" if confidence else score
        if score_only:
            return figure
        if not is_json:
            title = f"{self.name}|{signature}" if signature else self.name
            return f"{title} = {figure} {self._verbose}".rstrip()
        fields: dict[str, object] = {"name": self.name, "score": float(score), "signature": str(signature)}
        if confidence:
            fields |= {"confidence_mean": float(mean), "confidence_var": float(margin), "confidence": confidence}
        if self._verbose:
            fields["verbose_score"] = self._verbose
        fields.update(pair.partition(":")[::2] for pair in str(signature).split("|") if pair)
        return json.dumps(fields, indent=1, ensure_ascii=False)

    def __repr__(self) -> str:
        return self.format()


class Signature:
    """`info` holds the fields; those that are None are not shown."""

    def __init__(self, info: Mapping[str, object], short_names: Mapping[str, str]) -> None:
        self.info = {"version": VERSION, **info}
        self._short_names = {"version": "v", "nrefs": "#", "seed": "rs", **short_names}

    def update(self, key: str, value: object) -> None:
        self.info[key] = value

    def format(self, short: bool = False) -> str:
        names = self._short_names if short else {}
        return "|".join(
            f"{names.get(key, key)}:{('no', 'yes')[value] if isinstance(value, bool) else value}"
            for key in sorted(self.info, key="version".__eq__)
            if (value := self.info[key]) is not None
        )

    def __repr__(self) -> str:
        return self.format()
