# Runs textgauge.yaml on each pull request, and on each push to the default branch.
# To fail on regressions rather than on every failed case, run them once with
# --save-baseline evaluation/baseline.json, and commit that file.
name: evaluation

on:
  pull_request:
  # A pull request's cache is its own. Only one that was saved on the default branch serves them all.
  push:
    branches: [main, master]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  suites:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install textgauge
        env:
          # A repository variable: the URL of textgauge's Git repository or wheel, as pip takes it.
          SOURCE: ${{ vars.TEXTGAUGE_SOURCE }}
        run: pip install "textgauge[openai,anthropic] @ ${SOURCE:?set the repository variable TEXTGAUGE_SOURCE}"
      - uses: actions/cache/restore@v4
        with:
          path: .textgauge/cache
          key: textgauge-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: textgauge-
      - name: Run the suites
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: |
          gate=()
          if [ -f evaluation/baseline.json ]; then gate=(--baseline evaluation/baseline.json); fi
          textgauge run "${gate[@]}" --junit evaluation/results/junit.xml --markdown "$GITHUB_STEP_SUMMARY"
      # Also when the gate fails: those replies are paid for too.
      - uses: actions/cache/save@v4
        if: always()
        with:
          path: .textgauge/cache
          key: textgauge-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: evaluation-results
          path: evaluation/results
