name: refunds
error_when: starts_with(text, 'Error')
pass_threshold: 0.5
let:
  limit: 100
  refunds: steps[?tool == 'refund']
checks:
  - preceded_by: {tool: refund, by: get_order, same_args: [order]}
  - name: capped
    category: policy
    each: $refunds
    query: >
      args.amount
    at_most: {$query: $limit}
    partial: true
    weight: 2
  - any:
      - final_answer_matches: refunded
      - not: {end_state_equals: {path: orders.A1.refunded, value: true}}
  - {no_errors: true, gating: false}
