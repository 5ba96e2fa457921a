#!/usr/bin/env bash
# scripts/sanitize.sh [ARGUMENTS FOR PYTHON]: run Python on kernels that are built with AddressSanitizer and UBSan.
# Without arguments it runs the kernel tests. Any report fails it, one from a child process too. It needs GCC on Linux.
# With --build it only builds them.
set -euo pipefail
cd "$(dirname "$0")/.."

python=${VENV:-.venv}/bin/python
folder=$PWD/build/sanitize
export CXX=${CXX:-g++}
flags="-O0 -g1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
flags+=" -D_GLIBCXX_ASSERTIONS -D_GLIBCXX_SANITIZE_VECTOR"

sources=$(cat native/* CMakeLists.txt <(echo "$flags") <("$python" -VV) <("$CXX" --version) | sha256sum)
if [[ $sources != "$(cat "$folder/sources" 2>/dev/null)" ]]; then
    rm -rf "$folder"
    # A build type that CMake does not know adds no flags of its own.
    CXXFLAGS=$flags TEXTGAUGE_REQUIRE_NATIVE=1 "$python" -m pip install --quiet --no-deps --target "$folder/installed" \
        -C build-dir="$folder/cmake" -C cmake.build-type=Sanitize -C install.strip=false .
    echo "$sources" >"$folder/sources"
fi
[[ ${1-} != --build ]] || exit 0

# Every Python process takes the kernels from this build, and the rest of the package from where it always does.
mkdir -p "$folder/startup"
cat >"$folder/startup/sitecustomize.py" <<'PYTHON'
import sys
from importlib.machinery import PathFinder
from pathlib import Path


class Sanitized:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name == "textgauge._native":
            return PathFinder.find_spec(name, [str(Path(__file__).parents[1] / "installed/textgauge")])


sys.meta_path.insert(0, Sanitized)
PYTHON

reports=$(mktemp -d)
trap 'rm -rf "$reports"' EXIT
sanitized() {
    # Python is not built with the sanitizers, so their library must load first, and C++'s with it for exceptions.
    # Python's own allocator would hide a read past the end of a string. It frees little at exit, so leaks go unchecked.
    # UBSan writes to standard error, but its abort leaves a report, provided that both have the same log_path.
    LD_PRELOAD="$("$CXX" -print-file-name=libasan.so) $("$CXX" -print-file-name=libstdc++.so)" \
        ASAN_OPTIONS="detect_leaks=0:malloc_context_size=2:handle_abort=1:log_path=$reports/report" \
        UBSAN_OPTIONS="print_stacktrace=1:abort_on_error=1:log_path=$reports/report" PYTHONMALLOC=malloc OMP_NUM_THREADS=1 \
        PYTHONPATH="$folder/startup" TEXTGAUGE_BACKEND=native "$python" "$@"
}

sanitized -c 'import sys, textgauge._native as n; assert n.__file__.startswith(sys.argv[1]), n.__file__' "$folder"
if (($# == 0)); then
    export HYPOTHESIS_PROFILE=brief
    set -- -m pytest --quiet --no-skips --numprocesses 2 --capture=sys -p no:faulthandler tests/kernels
fi
status=0
sanitized "$@" || status=$?
for report in "$reports"/*; do
    if [[ -f $report ]]; then
        cat "$report" >&2
        status=1
    fi
done
exit "$status"
