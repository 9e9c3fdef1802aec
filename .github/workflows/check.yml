name: check

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  unix:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.11" }
          - { os: ubuntu-latest, python: "3.13" }
          - { os: macos-latest, python: "3.13" }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # the upgrade test installs the released commit
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: mamba-org/setup-micromamba@v2  # for the Pythons that the wheel is tried on
        with:
          init-shell: none
      - uses: actions/cache@v4
        with:
          path: ~/.cache/wakeline-dev
          key: hosts-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('scripts/hosts.txt', 'scripts/get-pythons') }}
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq tmux bubblewrap socat
          # The hosts' sandboxes and the tests' private network need user namespaces.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - if: runner.os == 'macOS'
        run: brew install tmux
      - run: scripts/check --every-host

  portable:  # scripts/check runs only a sample of it
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: actions/cache@v4
        with:
          path: ~/.cache/wakeline-dev
          key: portable-${{ runner.arch }}-${{ hashFiles('scripts/hosts.txt') }}
      - run: |
          sudo apt-get update -qq
          sudo apt-get install -qq tmux zsh fish bubblewrap socat
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: scripts/check --portable

  windows:
    runs-on: windows-latest
    timeout-minutes: 30
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: python -m pip install -r requirements-dev.txt -e .
      - run: python -m mypy
      - run: python -m pytest -q -m "not platforms"
      - run: ./install.ps1 --no-setup
