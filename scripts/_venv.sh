# Sourced by the other scripts, from the top of the checkout.

quick_tests=(
  tests/{core,hosts,sim,store} tests/features/{limit,retry,discovery}
  tests/daemon/test_mishaps.py tests/features/schedule/test_calendar.py tests/test_layout.py
)

quick_workers() {
  local cores
  cores=$(getconf _NPROCESSORS_ONLN)
  echo "$((cores < 4 ? cores : 4))"
}

# Prints the Python for .venv. The tests start it thousands of times, and one that was built
# without optimisations, as pyenv's are, needs a quarter more CPU than that of scripts/get-pythons.
choose_python() {
  local python cache=${WAKELINE_TEST_HOSTS:-${XDG_CACHE_HOME:-$HOME/.cache}/wakeline-dev}
  for python in python3 python3.{14,13,12,11} ""; do
    [ -n "$python" ] || { echo "Python 3.11 or newer is needed." >&2; exit 1; }
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
  done
  "$python" - "$cache" <<'PYTHON'
import pathlib, sys, sysconfig

name = "python{}.{}".format(*sys.version_info)
fetched = pathlib.Path(sys.argv[1], name.replace("python", "python-"))
is_optimised = "--enable-optimizations" in (sysconfig.get_config_var("CONFIG_ARGS") or "")
use_fetched = not is_optimised and (fetched / "complete").exists()
print(fetched / "bin" / name if use_fetched else pathlib.Path(sys.executable).resolve())
PYTHON
}

# Makes .venv with the pinned requirements and this checkout, unless it is up to date.
make_venv() {
  local wanted python
  python=$(choose_python)
  wanted="$PWD $python $(cat requirements-dev.txt pyproject.toml | cksum)"
  [ "$(cat .venv/installed 2>/dev/null)" != "$wanted" ] || return 0
  if [ ! .venv/bin/python -ef "$python" ] || ! .venv/bin/python -m pip --version &>/dev/null; then
    echo "Making .venv"
    rm -f .venv/bin/python*
    "$python" -m venv .venv
  fi
  local install=(.venv/bin/python -m pip install --quiet --disable-pip-version-check)
  "${install[@]}" -r requirements-dev.txt
  "${install[@]}" --no-deps --no-build-isolation -e .
  echo "$wanted" >.venv/installed
}
