test_suite: support
checks:
  - contains
  - {contains: refund, negate: true}
test_cases: cases.csv
