#!/bin/sh
# Usage: install.sh [CHECKOUT | GIT_URL] [--version TAG] [--no-setup] [SETUP_OPTION...]
#
# Installs wakeline with uv, else pipx, else into a virtual environment of its own, and runs
# `wakeline setup` with the other options. The default source is the checkout that holds this file.
set -eu

fail() {
  printf 'install.sh: %s\n' "$1" >&2
  exit "${2:-1}"
}
have() { command -v "$1" >/dev/null; }

source='' tag='' setup=1
case ${1:--} in -*) ;; *) source=$1 && shift ;; esac
left=$#
while [ "$left" -gt 0 ]; do
  case $1 in
    --version)
      [ "$left" -gt 1 ] || fail '--version needs a tag.' 2
      tag=$2 left=$((left - 1)) && shift
      ;;
    --version=*) tag=${1#*=} ;;
    --no-setup) setup='' ;;
    *://* | git@*:*) source=$1 ;;
    -h | --help) sed -n '2,5s/^# \{0,1\}//p' "$0" && exit ;;
    *) set -- "$@" "$1" ;;
  esac
  left=$((left - 1)) && shift
done

case ${source:=$(dirname "$0")} in
  *://*) source=git+${source#git+} ;;
  /* | .*) ;;
  *@*:*) source=git+ssh://${source%%:*}/${source#*:} ;;
esac
if [ "${source#git+}" = "$source" ]; then
  [ -f "$source/src/wakeline/__init__.py" ] ||
    fail "$source is not a checkout of wakeline. Name one, or a git URL." 2
  source=$(CDPATH='' cd "$source" && pwd)
  [ -z "$tag" ] || source=git+file://$(printf %s "$source" | sed 's/%/%25/g; s/ /%20/g; s/#/%23/g')
fi
source=$source${tag:+@$tag}

if have uv; then
  uv tool install --force --reinstall-package wakeline "$source"
  bin=$(uv tool dir --bin)
else
  python=''
  for name in python3 python3.14 python3.13 python3.12 python3.11 python; do
    if have "$name" && "$name" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
      python=$(command -v "$name") && break
    fi
  done
  [ -n "$python" ] || fail 'wakeline needs Python 3.11 or later, or uv. Install one of them.'
  if have pipx; then
    PIPX_DEFAULT_PYTHON=$python pipx install --force "$source"
    bin=$(pipx environment --value PIPX_BIN_DIR)
  else
    venv=${XDG_DATA_HOME:-$HOME/.local/share}/wakeline/venv bin=$HOME/.local/bin
    "$python" -m venv "$venv" || fail 'Python cannot make a virtual environment. Install python3-venv, pipx or uv.'
    pip_install() { "$venv/bin/python" -m pip install --quiet --disable-pip-version-check "$@"; }
    if [ -e "$venv/bin/wakeline" ]; then pip_install --force-reinstall --no-deps "$source"; fi
    pip_install "$source"
    mkdir -p "$bin"
    ln -sf "$venv/bin/wakeline" "$bin/wakeline"
  fi
fi

"$bin/wakeline" --version
have wakeline || printf 'Add %s to your PATH, so that agents find wakeline.\n' "$bin" >&2
[ -n "$setup" ] || exit 0
# Piped into sh, this script is its own standard input, so the answers come from the terminal.
if [ ! -f "$0" ] && (: </dev/tty) 2>/dev/null; then exec </dev/tty; fi
exec "$bin/wakeline" setup "$@"
