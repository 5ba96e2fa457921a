"""The Python and the shell command that give what the calculator shows."""

from textgauge.render.escaping import shell
from textgauge.scoring.calculator.calculation import Calculation


def _listed(name: str, items: list[str]) -> str:
    return f"{name} = [\n" + "".join(f"    {each!r},\n" for each in items) + "]\n"


def python_code(result: Calculation) -> str:
    return (
        f"import textgauge as tg\n\nmetrics = {list(result.summary)!r}\n"
        + _listed("candidates", result.candidates)
        + _listed("references", result.references)
        + f"result = tg.calculate(metrics, candidates, references, mode={result.mode!r}, average={result.average!r})\n"
        + "print(result)\n"
    )


def shell_command(result: Calculation) -> str:
    lines = [
        f"textgauge calculate --mode {result.mode} --average {result.average}",
        " ".join(f"-m {shell(spec)}" for spec in result.summary),
        *(f"--reference={shell(text)}" for text in result.references),
        "--",
        *map(shell, result.candidates),
    ]
    return " \\\n  ".join(lines) + "\n"
