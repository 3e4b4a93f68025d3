name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Write core dumps to a file, as the containment tests require
        run: sudo sysctl kernel.core_pattern=core
      - name: Run .ci/run as root, since the tests start engines of their own
        run: sudo env "PATH=$PATH" .ci/run
