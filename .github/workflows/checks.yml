name: checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    env:
      UV_PYTHON: ${{ matrix.python }}
      # A wheel that is cached must run on the next runner's processor too.
      CMAKE_ARGS: -DGGML_NATIVE=OFF -DGGML_METAL=OFF
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
        with:
          enable-cache: true
          cache-dependency-glob: pyproject.toml
      - run: uv sync --all-extras
      - if: runner.os == 'Linux'
        run: uv run ruff check . && uv run ruff format --check . && uv run mypy && uv run lint-imports
      - run: uv run pytest
