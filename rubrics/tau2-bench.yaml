# yaml-language-server: $schema=../schemas/rubric.schema.json
name: tau2-bench
description: >-
  tau2-bench's reward for the airline and retail domains, from the transcript and the task. The
  benchmark compares the database that the agent leaves with the one that the task's actions leave.
  This works out what both do to each order, reservation and user, and never reads the recorded reward.

  Limits: telecom's environment assertions are out of reach, so a telecom run always fails. So does a
  task whose reward needs a model judge. With no database, it knows a record only as the agent looked
  it up, and takes any change of flights to move money.

let:
  criteria: metadata.task.evaluation_criteria
  basis: not_null($criteria.reward_basis, ['DB', 'COMMUNICATE'])
  compares_databases: contains($basis, 'DB') && $criteria.actions != `null`
  # The writes of each side, as {id, tool, args, record}. The task's are those that its tools accept.
  made: >-
    steps[?ok && answered && is_write(tool) && !amends_booking(@)]
    .{id: index, tool: tool, args: merge(args, amendments(@)), record: record(tool, args)}
  asked: >-
    ($criteria.actions || `[]`)[?is_write(name)]
    .{id: action_id, tool: name, args: arguments, record: record(name, arguments)}
  wanted: $asked[?!is_refused(@, @ == $asked[0])]

functions:
  is_write:
    params: [tool]
    query: glob($tool, ['book_*', 'cancel_*', 'exchange_*', 'modify_*', 'return_*', 'send_*', 'update_*'])
  # What a write changes. Bookings count as one record, since their order decides their ids.
  record:
    params: [tool, args]
    query: $tool == 'book_reservation' && 'new reservations' || $args.order_id || $args.reservation_id || $args.user_id
  # The record as it was at the start, if the agent looked it up before changing it.
  start:
    params: [record]
    query: $run.steps[?ok && record(tool, args) == $record] | [:1] | [?starts_with(tool, 'get_')] | [0].result

  # Bags and passengers that are set after a booking are part of that booking.
  amends_booking:
    params: [step]
    query: >-
      glob($step.tool, ['update_reservation_baggages', 'update_reservation_passengers'])
      && $run.steps[?ok && tool == 'book_reservation' && result.reservation_id == $step.args.reservation_id]
  amendments:
    params: [step]
    query: >-
      $step.tool == 'book_reservation'
      && ($run.steps[?ok && args.reservation_id == $step.result.reservation_id && amends_booking(@)] | [-1].result
        .{passengers: passengers, total_baggages: total_baggages, nonfree_baggages: nonfree_baggages, payment_methods: payment_history})
      || `{}`

  # A few retail tasks list an action that its tool refuses, and that so changes nothing.
  is_refused:
    params: [write, is_first]
    query: >-
      start($write.record).status && contains($write.tool, '_order') && (
        contains($write.tool, '_delivered_') != (start($write.record).status == 'delivered')
        || starts_with($write.tool, 'return_') && !starts_with($write.args.payment_method_id, 'gift_card')
          && $write.args.payment_method_id != start($write.record).payment_history[0].payment_method_id
        || $is_first && $write.args.new_item_ids && is_over_balance($write.args))
  is_over_balance:
    params: [args]
    query: >-
      get($run.steps[?ok && (tool == 'get_user_details' || is_write(tool))] | [0].result.payment_methods, $args.payment_method_id).balance
      < round(sub(sum(map(&price(@, $run.steps[?ok].result.variants.* | []), $args.new_item_ids)[?@]),
        sum(map(&(price(@, start($args.order_id).items) || `0`), $args.item_ids))), `2`)
  price: {params: [id, items], query: "$items[?item_id == $id] | [0].price"}

  # The parts that the database keeps. The tools drop any other key.
  address: {params: [of], query: "$of.{address1: address1, address2: address2, city: city, state: state, zip: zip, country: country}"}
  passengers: {params: [of], query: "$of.passengers[].{first_name: first_name, last_name: last_name, dob: dob}"}
  trip: {params: [of], query: "$of.{cabin: cabin, flights: flights[].{flight_number: flight_number, date: date}}"}
  bags: {params: [of], query: "$of.{total_baggages: total_baggages, nonfree_baggages: nonfree_baggages}"}

  # What a record is left as. For an address, passengers and bags the last write wins. Any other write
  # leaves a payment or a status behind, so it counts, in order.
  outcome:
    params: [writes, start]
    query: >-
      {address: address(($writes[?ends_with(tool, '_address')] | [-1].args) || $start.address),
       passengers: passengers(($writes[?ends_with(tool, '_passengers')] | [-1].args) || $start),
       bags: bags(($writes[?ends_with(tool, '_baggages')] | [-1].args) || $start),
       transactions: $writes[?!glob(tool, ['*_address', '*_passengers']) && !is_free(@, $writes, $start)].transaction(tool, args)}
  # No money moves unless there are more paid bags, or other flights, than before.
  is_free:
    params: [write, writes, start]
    query: >-
      ends_with($write.tool, '_baggages')
        && $write.args.nonfree_baggages <= (previous($write, $writes[?tool == $write.tool], $start).nonfree_baggages || `0`)
      || ends_with($write.tool, '_flights') && trip($write.args) == trip(previous($write, $writes[?tool == $write.tool], $start))
  previous:
    params: [write, writes, start]
    query: (zip($writes[1:], $writes)[?[0] == $write] | [0][1].args) || $start
  # A return or an exchange stores its items sorted. A change of items prices them all as the last one.
  transaction:
    params: [tool, args]
    query: >-
      merge({tool: $tool}, $args,
        $tool == 'book_reservation' && merge(trip($args), {passengers: passengers($args),
          payment_methods: $args.payment_methods[].{payment_id: payment_id, amount: to_number(amount)}})
        || ends_with($tool, '_flights') && trip($args)
        || ends_with($tool, '_baggages') && {total_baggages: `null`}
        || starts_with($tool, 'return_') && {item_ids: sort($args.item_ids)}
        || starts_with($tool, 'exchange_') && {item_ids: sort($args.item_ids), new_item_ids: sort($args.new_item_ids)}
        || $tool == 'modify_pending_order_items' && {item_ids: sort($args.item_ids), last_item: $args.new_item_ids[-1],
          new_item_ids: sort_by(zip($args.item_ids, $args.new_item_ids), &[0])[*][1]}
        || `{}`)

checks:
  - name: within-reach
    description: The run comes with an airline or retail task, whose reward a transcript can show.
    weight: 0
    all:
      - query: $criteria
        exists: true
        message: The run has no task. Grade the whole results file, which lists the tasks.
      - query: metadata.domain
        one_of: [airline, retail]
        message: Only airline and retail can be graded from a transcript. Use tau2-bench's own reward for this run.
      - query: $basis
        contained_in: [DB, COMMUNICATE, NL_ASSERTION]
        message: This task's reward needs environment assertions or action checks. Use tau2-bench's own reward for this run.

  - name: needs-no-judge
    description: The reward does not rest on assertions in natural language.
    weight: 0
    query: contains($basis, 'NL_ASSERTION') && $criteria.nl_assertions || `[]`
    empty: true
    message: A model must judge these assertions. Extend this rubric, and replace or disable needs-no-judge.

  - name: finished
    description: The user or the agent ended the conversation.
    category: output
    query: metadata.termination_reason
    one_of: [user_stop, agent_stop]
    message: The conversation was cut short, which earns no reward.

  - name: database
    description: Each order, reservation and user is left as the task's actions leave it.
    category: end_state
    each: $compares_databases && distinct([$wanted, $made][].record) || `[]`
    let:
      left: outcome($made[?record == $it], start(@))
    query: $left
    equals: {$query: "outcome($wanted[?record == $it], start(@))"}
    message: >-
      The agent's writes to {@}, {$made[?record == $it].tool}, must have the effect of the task's,
      {$wanted[?record == $it].tool}.
    if_skipped: pass

  - name: communicated
    description: Some message of the agent's holds each required fact, ignoring case and the message's commas.
    category: output
    each: contains($basis, 'COMMUNICATE') && $criteria.communicate_info || `[]`
    query: $run.messages[?role == 'assistant' && contains(lower(replace(text, ',', '')), lower($it))]
    empty: false
    message: Tell the user "{@}".
    if_skipped: pass

examples:
  - name: returns both items, in another order, and names the refund
    status: pass
    run:
      metadata: &return
        domain: retail
        termination_reason: user_stop
        task:
          evaluation_criteria:
            reward_basis: [DB, COMMUNICATE]
            communicate_info: ["1040"]
            actions:
              - name: return_delivered_order_items
                arguments: {order_id: "#W1", item_ids: [lamp, desk], payment_method_id: gift_card_1}
      steps:
        - tool: return_delivered_order_items
          args: {order_id: "#W1", item_ids: [desk, lamp], payment_method_id: gift_card_1}
      messages: [{role: assistant, text: "You will get $1,040 back."}]

  - name: forgets an item, and the refund
    status: fail
    fails: [database, communicated]
    run:
      metadata: *return
      steps:
        - tool: return_delivered_order_items
          args: {order_id: "#W1", item_ids: [desk], payment_method_id: gift_card_1}

  - name: adds a free bag with another card, which is never charged
    status: pass
    run:
      metadata:
        domain: airline
        termination_reason: user_stop
        task: &bag
          evaluation_criteria:
            actions:
              - name: update_reservation_baggages
                arguments: {reservation_id: TRIP01, total_baggages: 1, nonfree_baggages: 0, payment_id: credit_card_1}
      steps:
        - &free-bag
          tool: update_reservation_baggages
          args: {reservation_id: TRIP01, total_baggages: 1, nonfree_baggages: 0, payment_id: credit_card_2}

  - name: does the task, then runs out of steps
    status: fail
    fails: [finished]
    run: {metadata: {domain: airline, termination_reason: max_steps, task: *bag}, steps: [*free-bag]}

  - name: a telecom run
    status: fail
    fails: [within-reach]
    run:
      metadata:
        domain: telecom
        termination_reason: user_stop
        task: {evaluation_criteria: {reward_basis: [ENV_ASSERTION], actions: []}}
      steps: []

  - name: a task for a model judge
    status: fail
    fails: [needs-no-judge]
    run:
      metadata:
        domain: retail
        termination_reason: user_stop
        task: {evaluation_criteria: {reward_basis: [DB, NL_ASSERTION], actions: [], nl_assertions: [The agent apologises.]}}
      steps: []
