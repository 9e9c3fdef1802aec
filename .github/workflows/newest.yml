# The hosts are released almost daily. A failure here means that one has changed under wakeline.
name: newest hosts

on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  contract:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: |
          sudo apt-get update -qq
          sudo apt-get install -qq tmux zsh fish bubblewrap socat
          # The hosts' sandboxes and the tests' private network need user namespaces.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: scripts/check --newest
