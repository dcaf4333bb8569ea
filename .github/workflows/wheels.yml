name: Wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  # Matches rust-version in Cargo.toml. Every cargo call reads it, including the one from pip.
  RUSTUP_TOOLCHAIN: "1.100"

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, macos-15-intel, windows-latest]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --out dist
          manylinux: auto
          rust-toolchain: ${{ env.RUSTUP_TOOLCHAIN }}
      - name: Install the wheel and solve a game
        shell: bash
        run: |
          python -m pip install dist/*.whl
          pyalgotalk solve examples/prosecutor.toml
      - uses: actions/upload-artifact@v7
        with:
          name: wheel-${{ matrix.runner }}
          path: dist

  sdist:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
          rust-toolchain: ${{ env.RUSTUP_TOOLCHAIN }}
      - name: Build from the sdist and solve a game
        run: |
          python -m pip install dist/*.tar.gz
          pyalgotalk solve examples/prosecutor.toml
      - uses: actions/upload-artifact@v7
        with:
          name: sdist
          path: dist
