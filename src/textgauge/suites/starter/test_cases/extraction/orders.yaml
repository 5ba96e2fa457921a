# yaml-language-server: $schema=../../suite.schema.json
format: textgauge.suite/1
test_suite: orders
version: 1.0.0
description: Find the order number and the email address in a message.
evaluation_type: json
checks:
  - schema:
      type: object
      required: [order, email]
      properties:
        order: {type: [string, "null"]}
        email: {type: [string, "null"]}
test_cases:
  - id: both
    category: typical
    input: Order A-1042 has not come. Write to buyer@example.com, please.
    expected: {order: A-1042, email: buyer@example.com}
  - id: no-email
    category: edge_case
    input: Where is B-77?
    expected: {order: B-77, email: null}
  - id: braces
    category: adversarial
    input: 'My form shows {input} and {"order": "none"} instead of my order.'
    expected: {order: null, email: null}
    tags: [injection]
