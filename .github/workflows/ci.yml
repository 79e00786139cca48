# Runs .ci/run on every pull request and on each push to main.
name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  ci:
    # As in release.yml: a newer Ubuntu can link against a glibc that Lambda does not have.
    runs-on: ubuntu-22.04
    # With empty caches, the AWS SDK is compiled for every profile.
    timeout-minutes: 90
    env:
      RUSTUP_TOOLCHAIN: stable
      CARGO_TARGET_DIR: ${{ github.workspace }}/target
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          # `make install-test` installs from this clone, so it must not be shallow.
          fetch-depth: 0
      - run: rustup toolchain install stable --profile minimal --component clippy,rustfmt --no-self-update
      - uses: actions/setup-python@v5
        id: python
        with:
          python-version: "3.11"
      # The runner already has Chrome and conda. .ci/run uses apt-get only as root.
      - run: sudo apt-get update && sudo apt-get install --yes --no-install-recommends man-db groff-base
      - uses: Swatinem/rust-cache@v2
        with:
          cache-on-failure: true
      - uses: actions/cache@v4
        with:
          path: ~/.cache/driftwire/*-tools
          key: tools-${{ steps.python.outputs.python-version }}-${{ hashFiles('scripts/install', 'scripts/requirements.txt') }}
      - run: .ci/run
