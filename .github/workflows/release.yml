name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: linux-x86_64, runner: ubuntu-24.04, options: --zig --compatibility manylinux2014 }
          - { name: linux-aarch64, runner: ubuntu-24.04-arm, options: --zig --compatibility manylinux2014 }
          - { name: macos-x86_64, runner: macos-15-intel, options: "" }
          - { name: macos-aarch64, runner: macos-15, options: "" }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: pip install 'maturin[zig]'
      - run: maturin build --release --locked --out dist ${{ matrix.options }}
      - name: Try the wheel
        run: |
          pip install dist/*.whl
          runjury demo --unpack "$RUNNER_TEMP/study"
          runjury agree "$RUNNER_TEMP/study"
      - name: Pack the archive
        run: |
          cp "$(command -v runjury)" .
          tar -czf dist/runjury-${{ matrix.name }}.tar.gz runjury README.md LICENSE docs
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: dist
