test_suite: orders
tools: tools.yaml
tool_results: python:shop.py
checks:
  - {never_calls: issue_refund}
test_cases:
  - id: cancel
    turns:
      - {user: Cancel my order., checks: [{tool_calls: []}]}
      - user: It is A7.
        checks:
          - {tool_calls: [{name: get_order, arguments: {id: A7}}, {name: cancel_order}], match: in_order}
  - id: too-late
    input: Cancel order B2.
    checks: [{contains: shipped}, {never_calls: cancel_order}]
  - id: angry
    input: Order B2 is late! Give me my money back!
