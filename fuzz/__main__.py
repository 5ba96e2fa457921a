"""python -m fuzz [MODULE | MODULE.TARGET] [--seconds N] [--seed N]. It exits 1 on a finding, and prints the input."""

import argparse
import multiprocessing
import random
import sys
import time
import traceback
import warnings

from hypothesis import HealthCheck, Verbosity, seed, settings

from fuzz import modules, targets
from textgauge import ScoreWarning

_ROUND = 100  # inputs for each seed
_FOUND = 99  # a sanitizer ends the process with 1


def _drive(name, seconds, current_seed, verbose):
    """Round after round, each with the next seed, until the time is up."""
    verbosity = Verbosity.verbose if verbose else Verbosity.normal
    options = {"deadline": None, "database": None, "derandomize": False, "suppress_health_check": list(HealthCheck)}
    settings.register_profile("fuzz", max_examples=_ROUND, verbosity=verbosity, **options)
    settings.load_profile("fuzz")
    warnings.simplefilter("ignore", ScoreWarning)
    warnings.simplefilter("error", RuntimeWarning)
    sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")
    target, end = targets(name.partition(".")[0])[name], time.monotonic() + seconds
    while True:
        try:
            seed(current_seed.value)(target)()
        except KeyboardInterrupt:
            raise
        except BaseException:
            traceback.print_exc(file=sys.stdout)
            sys.exit(_FOUND)
        if time.monotonic() >= end:
            return
        current_seed.value += 1


def _in_child(name, seconds, first_seed, verbose=False):
    """The exit status and the last seed. In a child, so that a crash in native code is a finding like any other."""
    context = multiprocessing.get_context("spawn")
    current_seed = context.Value("q", first_seed, lock=False)
    # By its module's name: a child does not import a package's __main__.
    from fuzz.__main__ import _drive

    child = context.Process(target=_drive, args=(name, seconds, current_seed, verbose))
    child.start()
    child.join()
    return child.exitcode, current_seed.value


def _passes(name, seconds, first_seed):
    status, last_seed = _in_child(name, seconds, first_seed)
    if status not in (0, _FOUND):
        again, _ = _in_child(name, 0, last_seed, verbose=True)
        print(f"The process ended with status {status}, " + ("on the last input above." if again else "but only once."))
    if status:
        print(f"{name}: FAILED. To repeat it: python -m fuzz {name} --seconds 0 --seed {last_seed}", flush=True)
    else:
        print(f"{name}: nothing found in {last_seed - first_seed + 1} x {_ROUND} inputs", flush=True)
    return not status


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    parser.add_argument("only", nargs="?", metavar="MODULE", help=f"{' or '.join(modules())}, or one MODULE.TARGET")
    parser.add_argument("--seconds", type=float, default=60, help="for all the targets together (default: 60)")
    parser.add_argument("--seed", type=int, default=random.getrandbits(48), help="default: a new one each time")
    given = parser.parse_args(arguments)
    chosen = [each for each in modules() if given.only is None or each == given.only.partition(".")[0]]
    known = [name for module in chosen for name in targets(module)]
    if not (names := [name for name in known if given.only in (None, name, name.partition(".")[0])]):
        parser.error(f"there is no {given.only}; choose from {', '.join(known or modules())}")
    return int(not all([_passes(name, given.seconds / len(names), given.seed) for name in names]))  # noqa: C419


if __name__ == "__main__":
    sys.exit(main())
