- type: function
  function:
    name: get_order
    description: Say whether an order is open or shipped.
    parameters: &order {type: object, properties: {id: {type: string}}, required: [id]}
- type: function
  function: {name: cancel_order, description: Cancel an open order., parameters: *order}
- type: function
  function: {name: issue_refund, description: Refund an order. Only staff may decide this., parameters: *order}
