# yaml-language-server: $schema=evaluation/project.schema.json
# `textgauge run` runs this file. Every flag of `run` has a key here, and a flag overrides it.
suites: [evaluation/test_cases, evaluation/agent]

# List several models or prompts to compare them in one table.
models:
  - python:evaluation/app.py:answer
  # - openai:NAME,input_price=0.1,output_price=0.4
prompts:
  - evaluation/prompts/v1.0.0

# The model for checks such as {assert: promises no refund}.
# judge: anthropic:NAME

# Fail on regressions rather than on every failed case. To write the file, run once with
# --save-baseline evaluation/baseline.json, and commit it.
# baseline: evaluation/baseline.json
