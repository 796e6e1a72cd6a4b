name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch: # Builds and tests everything, and publishes nothing.

permissions:
  contents: read

env:
  KUBEQTY_REPOSITORY: ${{ github.server_url }}/${{ github.repository }}

jobs:
  source:
    name: sdist and pure wheel
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5.0.0
      - uses: actions/setup-python@v6.0.0
        with:
          python-version: "3.11"
      - run: python -m pip install "pip>=25.1" build twine
      - run: KUBEQTY_PURE=1 python -m build
      - run: twine check --strict dist/*
      - name: Test the pure wheel
        run: |
          python -m pip install dist/*.whl --group core-test
          KUBEQTY_PURE=1 python -m pytest -q -m "not clock" tests/parsing tests/values
      - name: Check the tag against the version
        if: github.ref_type == 'tag'
        run: test "$GITHUB_REF_NAME" = "v$(python -c 'import kubeqty; print(kubeqty.__version__)')"
      - uses: actions/upload-artifact@v6.0.0
        with:
          name: source
          path: dist/
          if-no-files-found: error

  wheels:
    needs: source
    runs-on: ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15, windows-2025]
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/setup-python@v6.0.0
        with:
          python-version: "3.13"
      - uses: actions/download-artifact@v7.0.0
        with:
          name: source
          path: dist
      - run: python -m pip install cibuildwheel==4.4.0
      - run: python -m cibuildwheel --output-dir wheelhouse dist/*.tar.gz
      - uses: actions/upload-artifact@v6.0.0
        with:
          name: wheels-${{ matrix.os }}
          path: wheelhouse/
          if-no-files-found: error

  publish:
    if: github.event_name == 'push'
    needs: [source, wheels]
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write # Trusted publishing: no token is stored.
    steps:
      - uses: actions/download-artifact@v7.0.0
        with:
          path: dist
          merge-multiple: true
      - uses: pypa/gh-action-pypi-publish@release/v1
