name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
    # Debian, whose cross compilers and emulators the figures in docs/ come from.
    container:
      image: python:${{ matrix.python }}-bookworm
      options: --init
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Let git read a checkout that another user owns
        run: git config --global --add safe.directory '*'
      - name: Fetch the public recordings (UCI Machine Learning Repository, CC BY 4.0)
        run: |
          fetch() {
            curl --fail --location --retry 3 --output "$RUNNER_TEMP/$1.zip" \
              "https://archive.ics.uci.edu/static/public/$2.zip"
            python -m zipfile --extract "$RUNNER_TEMP/$1.zip" "../shared/data/$1"
          }
          fetch occupancy 357/occupancy+detection
          fetch algerian-fires 547/algerian+forest+fires+dataset
      - run: .ci/run
