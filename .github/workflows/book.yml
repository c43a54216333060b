name: Test and publish

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      matrix:
        python: ["3.10", "3.13"]
    env:
      # Ubuntu's Chromium is a snap, and the runner comes with Chrome.
      OPSBOOK_CHROMIUM: google-chrome
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: bash .ci/run
      - if: matrix.python == '3.13' && github.event_name == 'push'
        uses: actions/upload-pages-artifact@v3
        with:
          path: _build/html

  oldest-dependencies:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.10"
      - run: make .venv/installed
      # The lower bounds in pyproject.toml.
      - run: .venv/bin/python -m pip install --quiet numpy==2.0.0 ml_dtypes==0.5.1
      - run: make quick

  publish:
    if: github.event_name == 'push'
    needs: [test, oldest-dependencies]
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v4
