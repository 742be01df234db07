# Builds wheels and the command for Linux, macOS and Windows, and keeps them as artifacts.
# This workflow has not been run, and only Linux on x86-64 has been tested by other means.
name: release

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
          - { os: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: macos-15, target: aarch64-apple-darwin }
          - { os: windows-2022, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      CARGO_INCREMENTAL: 0
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: rustup toolchain install stable --profile minimal && rustup default stable

      - name: Build the command, and try it
        run: scripts/demo
      - name: Pack it, which keeps it executable
        run: |
          mkdir dist
          cp target/release/predstate${{ runner.os == 'Windows' && '.exe' || '' }} LICENSE README.md dist
          tar -czf predstate-${{ matrix.target }}.tar.gz -C dist .

      # The wheel uses Python's stable ABI, so one serves every version from 3.10.
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          args: --release --locked --out wheels
          manylinux: "2_28"
      - name: Try the wheel
        run: |
          python -m pip install wheels/*.whl
          python -c "import predstate; print(predstate.fit('examples/tickets.csv', effort='quick'))"

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: |
            predstate-${{ matrix.target }}.tar.gz
            wheels/*.whl
          if-no-files-found: error
