openapi: 3.1.0
info:
  title: waggle
  version: '1'
  summary: A webhook gateway that speaks Billbee's webhook API.
  license: {name: MIT, identifier: MIT}
  description: |
    Subscribers register webhooks, publishers hand in events, and waggle stores, signs, delivers and retries them.

    **Credentials.** A call carries Basic Auth *and* `X-Billbee-Api-Key`, or a bearer token. Each call's `x-scope` names
    the scopes that it needs, and `admin` has them all. A key with only `webhooks` sees its own holder's webhooks and
    their deliveries; one that also has `publish` sees the whole account. One with `publish-any` publishes and sends
    for every account, and reads nothing. One with `read` sees the whole account and changes nothing: it may make every
    GET that does not need `admin`.

    **Spelling.** Paths, query names and JSON member names ignore letter case, and a trailing slash changes nothing. An
    optional member may be `null`. Times are RFC 3339 in UTC. Every error is `{"Message":"…"}`. An unknown query
    parameter or member is refused, and so is a body on a call that takes none. A body may have `Content-Encoding: gzip`.

    **Receiving.** The section *Webhooks* at the end describes the requests that a receiver gets. Delivery is at least
    once: drop a request whose `Idempotency-Key` you have processed before.
security:
  - {password: [], apiKey: []}
  - {token: []}
tags:
  - {name: Webhooks, description: 'Register receivers, as at Billbee.'}
  - {name: Partners, description: What each holder of a key may have.}
  - {name: Events, description: 'Publish, search and erase.'}
  - {name: Deliveries, description: The log of what was sent.}
  - {name: Repair, description: 'Check one webhook, and put it right.'}
  - {name: Direct sends, description: One payload to one URL.}
  - {name: Event types, description: The names under which events are published.}
  - {name: Relay, description: Let one registration at Billbee feed many receivers.}
  - {name: On call, description: All accounts in one view.}
  - {name: Accounts, description: 'Accounts, keys and tokens.'}
  - {name: Monitoring, description: 'Health, metrics, alerts and the audit trail.'}

paths:
  /api/v1/webhooks:
    post:
      operationId: createWebhook
      tags: [Webhooks]
      summary: Register a webhook
      x-scope: webhooks
      description: >-
        Before a `billbee` webhook is stored, waggle GETs its URI with `echo=<random>` added. Only a 2xx whose body is
        exactly that string, within 10 s, passes. The webhook gets the events published after this call was answered.
      parameters: [{$ref: '#/components/parameters/Account'}]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/WebhookRequest'}}}
      responses:
        '200':
          description: The webhook. Only this answer shows its `Secret`, which is masked if a known `Name` has kept it.
          headers: {Location: {description: Where to read the webhook., required: true, schema: {type: string}}}
          content: {application/json: {schema: {$ref: '#/components/schemas/Webhook'}}}
        '400':
          $ref: '#/components/responses/Refused'
          description: >-
            A field is wrong, the target is not allowed, or the handshake failed. The message names the cause.
        '409':
          $ref: '#/components/responses/Refused'
          description: The account has 1,000 webhooks, or the holder its `MaxWebhooks`.
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
    get:
      operationId: listWebhooks
      tags: [Webhooks]
      summary: List the webhooks
      x-scope: webhooks
      parameters: [{$ref: '#/components/parameters/Account'}]
      responses:
        '200':
          description: All that the key can see.
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Webhook'}}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
    delete:
      operationId: deleteAllWebhooks
      tags: [Webhooks]
      summary: Delete all webhooks
      x-scope: webhooks
      description: >-
        Deletes all that the key can see. With a trailing slash it is refused, since that is what an empty id looks
        like.
      parameters: [{$ref: '#/components/parameters/Account'}]
      responses:
        '200': {$ref: '#/components/responses/Done'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/webhooks/filters:
    get:
      operationId: listFilters
      tags: [Webhooks]
      summary: List what a webhook can subscribe to
      x-scope: webhooks
      parameters: [{$ref: '#/components/parameters/Account'}]
      responses:
        '200':
          description: >-
            `*` and every event type.
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Filter'}}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/webhooks/preview:
    post:
      operationId: previewWebhook
      tags: [Webhooks]
      summary: See what a condition and fields would give
      x-scope: webhooks
      description: >-
        Shows the latest matching events as a webhook would get them, within the holder's grant, and stores nothing. It
        looks at up to 5,000 events, for up to a second. The scope `read` is enough too.
      parameters: [{$ref: '#/components/parameters/Account'}]
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/PreviewRequest'}}}
      responses:
        '200':
          description: The events, and the paths that led to nothing.
          content: {application/json: {schema: {$ref: '#/components/schemas/Preview'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/webhooks/{id}:
    get:
      operationId: getWebhook
      tags: [Webhooks]
      summary: Read a webhook
      x-scope: webhooks
      parameters:
        - $ref: '#/components/parameters/WebhookId'
        - $ref: '#/components/parameters/Account'
      responses:
        '200':
          description: The webhook, with its credentials masked.
          content: {application/json: {schema: {$ref: '#/components/schemas/Webhook'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
    put:
      operationId: updateWebhook
      tags: [Webhooks]
      summary: Replace a webhook
      x-scope: webhooks
      description: >-
        Replaces the fields that Billbee knows. `Secret`, `Filters` and waggle's own fields keep their values when they
        are left out, and so does whatever is sent back as asterisks. A new `WebHookUri` must pass the handshake. New filters match
        only later events.
      parameters:
        - $ref: '#/components/parameters/WebhookId'
        - $ref: '#/components/parameters/Account'
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/WebhookRequest'}}}
      responses:
        '200':
          description: The body is empty, unless members were ignored. Then it is the webhook, whose `Warnings` name them.
          x-may-be-empty: true
          content: {application/json: {schema: {$ref: '#/components/schemas/Webhook'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
    patch:
      operationId: patchWebhook
      tags: [Webhooks]
      summary: Change a part of a webhook
      x-scope: webhooks
      description: >-
        Changes the members that are given, in one step. One that is left out or `null` keeps its value, also if
        someone else changes it at the same time.
      parameters:
        - $ref: '#/components/parameters/WebhookId'
        - $ref: '#/components/parameters/Account'
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/WebhookPatch'}}}
      responses:
        '200':
          description: The webhook as it is now.
          content: {application/json: {schema: {$ref: '#/components/schemas/Webhook'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
    delete:
      operationId: deleteWebhook
      tags: [Webhooks]
      summary: Delete a webhook
      x-scope: webhooks
      description: Once this has answered, no new request to the webhook starts (within 5 s on other nodes).
      parameters:
        - $ref: '#/components/parameters/WebhookId'
        - $ref: '#/components/parameters/Account'
      responses:
        '200': {$ref: '#/components/responses/Done'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/webhooks/{id}/status:
    get:
      operationId: getWebhookStatus
      tags: [Repair]
      summary: See whether a webhook keeps up
      x-scope: webhooks
      parameters:
        - $ref: '#/components/parameters/WebhookId'
        - $ref: '#/components/parameters/Account'
      responses:
        '200':
          description: Its status.
          content: {application/json: {schema: {$ref: '#/components/schemas/WebhookStatus'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/webhooks/{id}/test:
    post:
      operationId: testWebhook
      tags: [Repair]
      summary: Send a test event
      x-scope: webhooks
      description: >-
        Sends `webhook.test`, or the example of an event type, once and now, whatever the filters, pause or pacing. It
        is logged with the label `test`.
      parameters:
        - $ref: '#/components/parameters/WebhookId'
        - $ref: '#/components/parameters/Account'
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/TestRequest'}}}
      responses:
        '200':
          description: The attempt, whether or not the receiver took it.
          content: {application/json: {schema: {$ref: '#/components/schemas/TestResult'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/webhooks/{id}/secret:
    post:
      operationId: rotateSecret
      tags: [Repair]
      summary: Give a webhook a new secret
      x-scope: webhooks
      description: A `standard` webhook is signed with the old secret too for 24 hours.
      parameters:
        - $ref: '#/components/parameters/WebhookId'
        - $ref: '#/components/parameters/Account'
      responses:
        '200':
          description: The secret, shown this once.
          content: {application/json: {schema: {$ref: '#/components/schemas/NewSecret'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/webhooks/{id}/replay:
    post:
      operationId: replayEvents
      tags: [Repair]
      summary: Send retained events again
      x-scope: webhooks
      description: >-
        Events that match the webhook's filters, and are not still waiting for it, go out as new deliveries with new
        ids. A holder that does not see the whole account gets none from before its first key.
      parameters:
        - $ref: '#/components/parameters/WebhookId'
        - $ref: '#/components/parameters/Account'
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/ReplayRequest'}}}
      responses:
        '202': {$ref: '#/components/responses/Counted'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/webhooks/{id}/skip:
    post:
      operationId: skipBacklog
      tags: [Repair]
      summary: Drop a webhook's backlog
      x-scope: webhooks
      description: >-
        Drops the events that the webhook has not got yet: from its backlog, its replays, and its pending and failed
        deliveries. A delivery that has later events keeps those and its id. Any other is cancelled.
      parameters:
        - $ref: '#/components/parameters/WebhookId'
        - $ref: '#/components/parameters/Account'
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/SkipRequest'}}}
      responses:
        '200':
          description: What was dropped.
          content: {application/json: {schema: {$ref: '#/components/schemas/Skipped'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/events:
    post:
      operationId: publish
      tags: [Events]
      summary: Publish events
      x-scope: publish
      description: >-
        Stores one event or an array of them, all or nothing: at most 1,000 events and 10 MiB. After a 503 or no
        answer they may or may not be stored, so repeat the call with the same idempotency keys. With the scope
        `publish-any`, each event may name its `Account`. A call for several accounts needs idempotency keys, since each
        account's share is stored whole or not at all by itself.
      parameters:
        - $ref: '#/components/parameters/CallKey'
        - $ref: '#/components/parameters/Account'
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Publication'}}}
      responses:
        '202':
          description: The events are on disk.
          content: {application/json: {schema: {$ref: '#/components/schemas/Published'}}}
        '400':
          $ref: '#/components/responses/Refused'
          description: An event is undeclared or malformed, or its account is unknown. The message names its index.
        '409':
          $ref: '#/components/responses/Refused'
          description: An `IdempotencyKey` was used before, with other content.
        '413':
          $ref: '#/components/responses/Refused'
          description: The call or one `Data` is too large.
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
    get:
      operationId: listEvents
      tags: [Events]
      summary: List or search events
      x-scope: webhooks and publish
      parameters:
        - {name: Event, in: query, description: A name or a pattern as in a filter., schema: {type: string}}
        - {name: Search, in: query, description: 'Text to find in `Data` in any letter case, or the id of an event or a delivery.', schema: {type: string}}
        - $ref: '#/components/parameters/Since'
        - $ref: '#/components/parameters/Until'
        - $ref: '#/components/parameters/After'
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Account'
      responses:
        '200':
          description: Newest first. A search has a time budget, so a page may be short and still have a `Next`.
          content: {application/json: {schema: {$ref: '#/components/schemas/EventPage'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/events/{id}:
    get:
      operationId: getEvent
      tags: [Events]
      summary: See what became of an event
      x-scope: webhooks and publish
      parameters:
        - $ref: '#/components/parameters/EventId'
        - $ref: '#/components/parameters/Account'
      responses:
        '200':
          description: The event, its deliveries, and who still waits for it.
          content: {application/json: {schema: {$ref: '#/components/schemas/EventDetail'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
    delete:
      operationId: eraseEvent
      tags: [Events]
      summary: Erase an event's data
      x-scope: publish
      description: >-
        Erases `Data` and the responses that may quote it. Within 5 s no request carries it; a retry goes out without
        it, under the same id.
      parameters:
        - $ref: '#/components/parameters/EventId'
        - $ref: '#/components/parameters/Account'
      responses:
        '200': {$ref: '#/components/responses/Done'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/events/erase:
    post:
      operationId: eraseEvents
      tags: [Events]
      summary: Erase all events that meet a condition
      x-scope: webhooks and publish
      description: >-
        For a data protection request. Each event is erased as by `DELETE /events/{id}`. Once begun, the erasure is
        finished even if the caller leaves or the node is killed.
      parameters: [{$ref: '#/components/parameters/Account'}]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/EraseRequest'}}}
      responses:
        '202':
          $ref: '#/components/responses/Counted'
          description: This many events are erased now, or with `DryRun` would be.
        '400':
          $ref: '#/components/responses/Refused'
          description: The condition is wrong or empty, or it holds for an event that has none of its members.
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/feed:
    get:
      operationId: readFeed
      tags: [Events]
      summary: Fetch events, oldest first
      x-scope: webhooks
      description: >-
        For those who cannot be called. A key with only `webhooks` gets what its holder's grant leaves, and one with
        `read` gets all. Erased events are left out. The server keeps nothing about a reader.
      parameters:
        - {name: After, in: query, description: The `Next` of an earlier answer. Without it the feed starts now or at `Since`., schema: {type: string}}
        - {name: Since, in: query, description: Where to start if there is no `After`., schema: {type: string, format: date-time}}
        - {name: Filters, in: query, description: 'Event names or patterns, separated by commas.', schema: {type: string}}
        - $ref: '#/components/parameters/Limit'
        - {name: Wait, in: query, description: Seconds to wait if there is nothing new., schema: {type: number, minimum: 0, maximum: 60, default: 0}}
        - $ref: '#/components/parameters/Account'
      responses:
        '200':
          description: A page, which may be short or empty although more follows. A reader has caught up when `Next` equals `After`.
          content: {application/json: {schema: {$ref: '#/components/schemas/FeedPage'}}}
        '410':
          $ref: '#/components/responses/Refused'
          description: Retention has removed events after this position. The message names the `Since` from which the feed is whole.
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/event-types:
    get:
      operationId: listEventTypes
      tags: [Event types]
      summary: List the event types
      x-scope: any
      parameters: [{$ref: '#/components/parameters/Account'}]
      responses:
        '200':
          description: All of them. They belong to the gateway, not to an account.
          content: {application/json: {schema: {$ref: '#/components/schemas/EventTypePage'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/event-types/{name}:
    put:
      operationId: putEventType
      tags: [Event types]
      summary: Declare or change an event type
      x-scope: admin
      description: A type that exists with another `Module` gets 409, so that two programs cannot overwrite each other's.
      parameters: [{$ref: '#/components/parameters/Name'}]
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/EventTypeRequest'}}}
      responses:
        '200':
          description: The event type.
          content: {application/json: {schema: {$ref: '#/components/schemas/EventType'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
    delete:
      operationId: deleteEventType
      tags: [Event types]
      summary: Remove an event type
      x-scope: admin
      parameters: [{$ref: '#/components/parameters/Name'}]
      responses:
        '200': {$ref: '#/components/responses/Done'}
        '409':
          $ref: '#/components/responses/Refused'
          description: A webhook's filter names it. The message says which webhook.
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/deliveries:
    get:
      operationId: listDeliveries
      tags: [Deliveries]
      summary: List deliveries
      x-scope: webhooks
      description: A key with only `publish` may call this too, and sees the direct sends of its own holder.
      parameters:
        - {name: WebhookId, in: query, schema: {type: string}}
        - {name: State, in: query, schema: {$ref: '#/components/schemas/DeliveryState'}}
        - {name: Label, in: query, schema: {type: string}}
        - $ref: '#/components/parameters/Since'
        - $ref: '#/components/parameters/Until'
        - $ref: '#/components/parameters/After'
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Account'
      responses:
        '200':
          description: Newest first.
          content: {application/json: {schema: {$ref: '#/components/schemas/DeliveryPage'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/deliveries/retry:
    post:
      operationId: retryDeliveries
      tags: [Deliveries]
      summary: Retry all that match
      x-scope: webhooks
      description: One more attempt for each, under the same id. It takes pending and failed ones unless `State` names others, and never tests.
      parameters: [{$ref: '#/components/parameters/Account'}]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/DeliveryFilter'}}}
      responses:
        '202': {$ref: '#/components/responses/Counted'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/deliveries/cancel:
    post:
      operationId: cancelDeliveries
      tags: [Deliveries]
      summary: Give up all that match
      x-scope: webhooks
      description: Pending and failed deliveries become `cancelled`.
      parameters: [{$ref: '#/components/parameters/Account'}]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/DeliveryFilter'}}}
      responses:
        '202': {$ref: '#/components/responses/Counted'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/deliveries/{id}:
    get:
      operationId: getDelivery
      tags: [Deliveries]
      summary: Read a delivery
      x-scope: webhooks
      description: A key with only `publish` may call this too, and sees the direct sends of its own holder.
      parameters:
        - $ref: '#/components/parameters/DeliveryId'
        - $ref: '#/components/parameters/Account'
      responses:
        '200':
          description: The delivery, with its body and attempts.
          content: {application/json: {schema: {$ref: '#/components/schemas/DeliveryDetail'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
    delete:
      operationId: eraseDelivery
      tags: [Deliveries]
      summary: Erase a direct send's payload and responses
      x-scope: publish
      description: One that is pending is cancelled.
      parameters:
        - $ref: '#/components/parameters/DeliveryId'
        - $ref: '#/components/parameters/Account'
      responses:
        '200': {$ref: '#/components/responses/Done'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/deliveries/{id}/retry:
    post:
      operationId: retryDelivery
      tags: [Deliveries]
      summary: Retry a delivery
      x-scope: webhooks
      description: One more attempt now, under the same id. With `Split`, two halves with new ids take a batch's place instead.
      parameters:
        - $ref: '#/components/parameters/DeliveryId'
        - $ref: '#/components/parameters/Account'
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/RetryRequest'}}}
      responses:
        '202': {$ref: '#/components/responses/Counted'}
        '409':
          $ref: '#/components/responses/Refused'
          description: It was split or erased, its webhook was deleted, or it is no batch that can be split.
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/sends:
    post:
      operationId: send
      tags: [Direct sends]
      summary: Send a payload to a URL
      x-scope: publish
      description: >-
        `Payload` is the whole body. The headers are those of `bpnext`, without `X-BpNexT-NET-Event`, and without a
        signature unless a secret is named. A send is stored, retried and logged as any delivery is.
      parameters:
        - $ref: '#/components/parameters/CallKey'
        - $ref: '#/components/parameters/Account'
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/SendRequest'}}}
      responses:
        '202':
          description: The send is on disk.
          content: {application/json: {schema: {$ref: '#/components/schemas/Sent'}}}
        '409':
          $ref: '#/components/responses/Refused'
          description: The `IdempotencyKey` was used before, with other content.
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/secrets:
    get:
      operationId: listSecrets
      tags: [Direct sends]
      summary: List the named secrets
      x-scope: publish
      parameters: [{$ref: '#/components/parameters/Account'}]
      responses:
        '200':
          description: Their names, never their values.
          content: {application/json: {schema: {$ref: '#/components/schemas/SecretPage'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/secrets/{name}:
    put:
      operationId: putSecret
      tags: [Direct sends]
      summary: Store a named secret
      x-scope: publish
      description: One with the send's `Module` wins over one with none.
      parameters:
        - $ref: '#/components/parameters/Name'
        - $ref: '#/components/parameters/Account'
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/SecretRequest'}}}
      responses:
        '200':
          description: The secret, without its value.
          content: {application/json: {schema: {$ref: '#/components/schemas/Secret'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
    delete:
      operationId: deleteSecret
      tags: [Direct sends]
      summary: Remove a named secret
      x-scope: publish
      parameters:
        - $ref: '#/components/parameters/Name'
        - {name: Module, in: query, description: Left out for the secret that has no module., schema: {type: string}}
        - $ref: '#/components/parameters/Account'
      responses:
        '200': {$ref: '#/components/responses/Done'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/sources:
    get:
      operationId: listSources
      tags: [Relay]
      summary: List the relays from Billbee
      x-scope: publish
      parameters: [{$ref: '#/components/parameters/Account'}]
      responses:
        '200':
          description: Each with its last success and its last refusal.
          content: {application/json: {schema: {$ref: '#/components/schemas/SourcePage'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/sources/{name}:
    put:
      operationId: putSource
      tags: [Relay]
      summary: Set up a relay from Billbee
      x-scope: publish
      description: >-
        Register the answer's `Url` at Billbee, with the same secret. A second call changes the secret and keeps the
        URL.
      parameters:
        - $ref: '#/components/parameters/Name'
        - $ref: '#/components/parameters/Account'
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/SourceRequest'}}}
      responses:
        '200':
          description: The source.
          content: {application/json: {schema: {$ref: '#/components/schemas/Source'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
    delete:
      operationId: deleteSource
      tags: [Relay]
      summary: Remove a relay
      x-scope: publish
      parameters:
        - $ref: '#/components/parameters/Name'
        - $ref: '#/components/parameters/Account'
      responses:
        '200': {$ref: '#/components/responses/Done'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /relay/{token}:
    get:
      operationId: relayHandshake
      tags: [Relay]
      summary: Answer Billbee's handshake
      security: []
      parameters:
        - {name: token, in: path, required: true, description: The end of a source's `Url`., schema: {type: string}}
        - {name: echo, in: query, required: true, schema: {type: string}}
      responses:
        '200':
          description: The value of `echo`.
          content: {text/plain: {schema: {type: string}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
    post:
      operationId: relay
      tags: [Relay]
      summary: Take a delivery from Billbee
      security: []
      description: >-
        Publishes each Notification into the source's account, once for each delivery `Id`. Actions are put in lower
        case and need not be declared. Their `Module` is the source's name. A faulty Notification is dropped with an
        alert, and the others are stored. A refusal raises an alert too.
      parameters:
        - {name: token, in: path, required: true, description: The end of a source's `Url`., schema: {type: string}}
        - $ref: '#/components/parameters/BillbeeSignature'
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/BillbeeDelivery'}}}
      responses:
        '200':
          description: The events are on disk.
          content: {application/json: {schema: {$ref: '#/components/schemas/Published'}}}
        '401':
          $ref: '#/components/responses/Refused'
          description: The signature is missing or wrong.
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/holders:
    get:
      operationId: listHolders
      tags: [Partners]
      summary: List the holders with their grants
      x-scope: webhooks
      description: A key that does not see the whole account gets only its own holder.
      parameters: [{$ref: '#/components/parameters/Account'}]
      responses:
        '200':
          description: By name.
          content: {application/json: {schema: {$ref: '#/components/schemas/HolderPage'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/holders/{name}:
    get:
      operationId: getHolder
      tags: [Partners]
      summary: Read a holder's grant
      x-scope: webhooks
      parameters:
        - $ref: '#/components/parameters/Name'
        - $ref: '#/components/parameters/Account'
      responses:
        '200':
          description: The holder.
          content: {application/json: {schema: {$ref: '#/components/schemas/Holder'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
    put:
      operationId: putHolder
      tags: [Partners]
      summary: Set what a holder may have
      x-scope: webhooks and publish
      description: >-
        The grant narrows all that reaches the holder within 5 s, waiting events included. A member that is left out
        keeps its value. A holder can get its grant before its first key. Ids and counts may show how much is withheld,
        never what.
      parameters:
        - $ref: '#/components/parameters/Name'
        - $ref: '#/components/parameters/Account'
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/HolderRequest'}}}
      responses:
        '200':
          description: The holder as it is now.
          content: {application/json: {schema: {$ref: '#/components/schemas/Holder'}}}
        '409':
          $ref: '#/components/responses/Refused'
          description: The grant withholds something, and the holder is `owner` or has a key with another scope than `webhooks`.
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/alerts:
    get:
      operationId: listAlerts
      tags: [Monitoring]
      summary: List what the administrators were told
      x-scope: webhooks
      description: A partner gets those about its own webhooks. An admin who names no account gets those of all accounts.
      parameters:
        - $ref: '#/components/parameters/After'
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Account'
      responses:
        '200':
          description: Newest first.
          content: {application/json: {schema: {$ref: '#/components/schemas/AlertPage'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/alerts/test:
    post:
      operationId: testAlerts
      tags: [Monitoring]
      summary: Try the alert channels
      x-scope: admin
      responses:
        '200':
          description: The outcome for each channel that is set.
          content: {application/json: {schema: {$ref: '#/components/schemas/ChannelResultPage'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/audit:
    get:
      operationId: listAudit
      tags: [Monitoring]
      summary: List who changed what
      x-scope: webhooks and publish
      description: Every change that is not a publish, for a year. An admin who acts for no account gets those of all accounts.
      parameters:
        - {name: Account, in: query, description: 'For an admin, the accounts with this name, deleted ones too.', schema: {type: string}}
        - {name: Action, in: query, description: 'An action such as `key.create`, or its part before the dot.', schema: {type: string}}
        - {name: Object, in: query, description: The id or the name of what was changed., schema: {type: string}}
        - {name: Holder, in: query, description: The holder who made the change., schema: {type: string}}
        - {name: KeyId, in: query, description: The id of the key with which it was made., schema: {type: string}}
        - $ref: '#/components/parameters/Since'
        - $ref: '#/components/parameters/Until'
        - $ref: '#/components/parameters/After'
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Account'
      responses:
        '200':
          description: Newest first.
          content: {application/json: {schema: {$ref: '#/components/schemas/AuditEntryPage'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /healthz:
    get:
      operationId: health
      tags: [Monitoring]
      summary: See whether the node can store an event
      security: []
      responses:
        '200':
          description: It can.
          content: {application/json: {schema: {$ref: '#/components/schemas/Health'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
    head:
      operationId: healthStatus
      tags: [Monitoring]
      summary: The same without a body, for uptime monitors
      security: []
      responses:
        '200': {description: The node can store an event.}
        '503': {description: It cannot.}

  /metrics:
    get:
      operationId: metrics
      tags: [Monitoring]
      summary: Read the node's metrics
      x-scope: admin
      description: >-
        `--metrics-listen` serves the same on an address of its own, without credentials.
      responses:
        '200':
          description: Prometheus text.
          content: {text/plain: {schema: {type: string}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/all/overview:
    get:
      operationId: getOverview
      tags: [On call]
      summary: See how the whole gateway is doing
      x-scope: admin
      responses:
        '200':
          description: Each list has its first ten.
          content: {application/json: {schema: {$ref: '#/components/schemas/Overview'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/all/webhooks:
    get:
      operationId: listAllWebhooks
      tags: [On call]
      summary: List the webhooks of all accounts
      x-scope: admin
      parameters:
        - {name: State, in: query, schema: {type: string, enum: [active, paused, failing, damaged]}}
        - $ref: '#/components/parameters/OfHolder'
        - $ref: '#/components/parameters/Origin'
        - $ref: '#/components/parameters/After'
        - $ref: '#/components/parameters/Limit'
      responses:
        '200':
          description: A page, account by account.
          content: {application/json: {schema: {$ref: '#/components/schemas/AccountWebhookPage'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/all/deliveries:
    get:
      operationId: listAllDeliveries
      tags: [On call]
      summary: List the deliveries of all accounts
      x-scope: admin
      parameters:
        - $ref: '#/components/parameters/Origin'
        - $ref: '#/components/parameters/OfHolder'
        - {name: WebhookId, in: query, schema: {type: string}}
        - {name: State, in: query, schema: {$ref: '#/components/schemas/DeliveryState'}}
        - {name: Label, in: query, schema: {type: string}}
        - $ref: '#/components/parameters/Since'
        - $ref: '#/components/parameters/Until'
        - $ref: '#/components/parameters/After'
        - $ref: '#/components/parameters/Limit'
      responses:
        '200':
          description: A page, newest first.
          content: {application/json: {schema: {$ref: '#/components/schemas/AccountDeliveryPage'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/all/deliveries/retry:
    post:
      operationId: retryAllDeliveries
      tags: [On call]
      summary: Retry the deliveries of all accounts that match
      x-scope: admin
      description: It leaves out delivered ones unless `State` names them. After an error some accounts may be done; repeat the call.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/AllDeliveriesFilter'}}}
      responses:
        '202': {$ref: '#/components/responses/Counted'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/find/{id}:
    get:
      operationId: findId
      tags: [On call]
      summary: Tell what an id names, and whose that is
      x-scope: any
      description: It finds what the key may see. An admin who names no account looks in all.
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
        - $ref: '#/components/parameters/Account'
      responses:
        '200':
          description: What it names.
          content: {application/json: {schema: {$ref: '#/components/schemas/Found'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/tokens:
    post:
      operationId: createToken
      tags: [Accounts]
      summary: Get a bearer token
      x-scope: any
      security: [{password: [], apiKey: []}]
      description: >-
        A token dies with its key, its account or a password change, and cannot get another. One that an admin gets
        with `X-Waggle-Account` is for that account, and has only `webhooks` unless `Scopes` says otherwise.
      parameters: [{$ref: '#/components/parameters/Account'}]
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/TokenRequest'}}}
      responses:
        '200':
          description: The token.
          content: {application/json: {schema: {$ref: '#/components/schemas/Token'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/accounts:
    get:
      operationId: listAccounts
      tags: [Accounts]
      summary: List the accounts
      x-scope: admin
      responses:
        '200':
          description: All of them.
          content: {application/json: {schema: {$ref: '#/components/schemas/AccountPage'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
    post:
      operationId: createAccount
      tags: [Accounts]
      summary: Create an account and its first key
      x-scope: admin
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/AccountRequest'}}}
      responses:
        '200':
          description: The credentials, shown this once.
          content: {application/json: {schema: {$ref: '#/components/schemas/Credentials'}}}
        '409':
          $ref: '#/components/responses/Refused'
          description: The name is taken.
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/accounts/{name}:
    get:
      operationId: getAccount
      tags: [Accounts]
      summary: Read an account
      x-scope: admin
      parameters: [{$ref: '#/components/parameters/Username'}]
      responses:
        '200':
          description: The account.
          content: {application/json: {schema: {$ref: '#/components/schemas/Account'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
    put:
      operationId: putAccount
      tags: [Accounts]
      summary: Create or update an account
      x-scope: admin
      description: The same call again changes nothing. Only another password ends the account's tokens.
      parameters: [{$ref: '#/components/parameters/Username'}]
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/AccountSettings'}}}
      responses:
        '200':
          description: The account and, if it is new, its credentials.
          content: {application/json: {schema: {$ref: '#/components/schemas/ProvisionedAccount'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
    delete:
      operationId: deleteAccount
      tags: [Accounts]
      summary: Delete an account and all that it has
      x-scope: admin
      description: The account that has the last key with the scope `admin` that never expires gets 409.
      parameters: [{$ref: '#/components/parameters/Username'}]
      responses:
        '200': {$ref: '#/components/responses/Done'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/accounts/{name}/tokens:
    post:
      operationId: createAccountToken
      tags: [Accounts]
      summary: Get a token and a console link for an account
      x-scope: admin
      security: [{password: [], apiKey: []}]
      description: It is meant for that account's own people, and has only `webhooks` unless `Scopes` says otherwise.
      parameters: [{$ref: '#/components/parameters/Username'}]
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/TokenRequest'}}}
      responses:
        '200':
          description: The token.
          content: {application/json: {schema: {$ref: '#/components/schemas/Token'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/accounts/{name}/keys:
    get:
      operationId: listKeys
      tags: [Accounts]
      summary: List an account's keys
      x-scope: admin
      parameters: [{$ref: '#/components/parameters/Username'}]
      responses:
        '200':
          description: The keys, without their values.
          content: {application/json: {schema: {$ref: '#/components/schemas/KeyPage'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}
    post:
      operationId: createKey
      tags: [Accounts]
      summary: Add a key
      x-scope: admin
      description: >-
        A new key for a holder that has one is a rotation: both see the same webhooks.
      parameters: [{$ref: '#/components/parameters/Username'}]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/KeyRequest'}}}
      responses:
        '200':
          description: The key. Only this answer shows its value.
          content: {application/json: {schema: {$ref: '#/components/schemas/Key'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

  /api/v1/accounts/{name}/keys/{id}:
    delete:
      operationId: revokeKey
      tags: [Accounts]
      summary: Revoke a key
      x-scope: admin
      description: Revoking a holder's last key pauses its webhooks. The last key with the scope `admin` that never expires gets 409.
      parameters:
        - $ref: '#/components/parameters/Username'
        - {name: id, in: path, required: true, description: The key's `Id`., schema: {type: string}}
      responses:
        '200': {$ref: '#/components/responses/Done'}
        4XX: {$ref: '#/components/responses/Refused'}
        '503': {$ref: '#/components/responses/Unavailable'}

webhooks:
  billbee:
    get:
      operationId: receiveHandshake
      summary: The handshake
      description: Made before a webhook is stored or its URI changes. It carries the webhook's own headers and query.
      security: []
      parameters:
        - {name: echo, in: query, required: true, description: A random string., schema: {type: string}}
      responses:
        2XX:
          description: Exactly the value of `echo`, within 10 s, with no quotes, BOM or line break.
          content: {text/plain: {schema: {type: string}}}
    post:
      operationId: receiveBillbee
      summary: A batch of events, as Billbee sends it
      description: A retry has the same `Id` and Notifications. A batch of more than one stays within 64 KiB.
      security: []
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
        - $ref: '#/components/parameters/BillbeeSignature'
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/BillbeeDelivery'}}}
      responses:
        2XX: {$ref: '#/components/responses/Delivered'}
        '410': {$ref: '#/components/responses/Gone'}
        '413': {description: 'Two halves with new ids take the place of the batch, unless it may have been processed.'}
        '429': {$ref: '#/components/responses/Throttled'}
        '503': {$ref: '#/components/responses/Throttled'}
        default: {$ref: '#/components/responses/Retried'}
  bpnext:
    post:
      operationId: receiveBpNexT
      summary: One event, as BpNexT sends it
      description: The body is the same on every attempt.
      security: []
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
        - {name: X-BpNexT-NET-Webhook-Id, in: header, required: true, schema: {$ref: '#/components/schemas/Id'}}
        - {name: X-BpNexT-NET-Module, in: header, required: true, schema: {type: string}}
        - {name: X-BpNexT-NET-Event, in: header, required: true, schema: {type: string}}
        - name: X-BpNexT-NET-Signature
          in: header
          required: true
          description: >-
            `t` is the Unix time of this attempt. `v1` is the HMAC-SHA256 of `t + "." + body`, keyed with the whole
            secret as UTF-8. Refuse a `t` that is more than 5 minutes off.
          schema: {type: string, pattern: '^t=[0-9]+,v1=[0-9a-f]{64}$'}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/BpNexTDelivery'}}}
      responses:
        2XX: {$ref: '#/components/responses/Delivered'}
        '429': {$ref: '#/components/responses/Throttled'}
        '503': {$ref: '#/components/responses/Throttled'}
        default: {$ref: '#/components/responses/Retried'}
  standard:
    post:
      operationId: receiveStandard
      summary: One event, by the Standard Webhooks specification
      security: []
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
        - {name: webhook-id, in: header, required: true, schema: {$ref: '#/components/schemas/Id'}}
        - {name: webhook-timestamp, in: header, required: true, description: Unix seconds., schema: {type: integer}}
        - name: webhook-signature
          in: header
          required: true
          description: >-
            `v1,` and the base64 of the HMAC-SHA256 of `id.timestamp.body`, keyed with the decoded part of the secret
            after `whsec_`. For 24 hours after a new secret there are two, with a space between them.
          schema: {type: string, pattern: '^v1,\S+( v1,\S+)?$'}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/StandardDelivery'}}}
      responses:
        2XX: {$ref: '#/components/responses/Delivered'}
        '410': {$ref: '#/components/responses/Gone'}
        '429': {$ref: '#/components/responses/Throttled'}
        '503': {$ref: '#/components/responses/Throttled'}
        default: {$ref: '#/components/responses/Retried'}

components:
  securitySchemes:
    password: {type: http, scheme: basic, description: The account's username and password. It needs `apiKey` too.}
    apiKey: {type: apiKey, in: header, name: X-Billbee-Api-Key, description: It needs `password` too.}
    token: {type: http, scheme: bearer, bearerFormat: JWT, description: From `POST /api/v1/tokens`. It is enough alone.}

  parameters:
    Account:
      {name: X-Waggle-Account, in: header, description: 'The account to act for. It needs the scope `admin` or, to publish and send, `publish-any`.', schema: {type: string, minLength: 1}}
    WebhookId: {name: id, in: path, required: true, description: The webhook's `Id`., schema: {type: string}}
    EventId: {name: id, in: path, required: true, description: The event's `Id`., schema: {type: string}}
    DeliveryId: {name: id, in: path, required: true, description: The id that the receiver saw., schema: {type: string}}
    Name: {name: name, in: path, required: true, schema: {type: string}}
    Username: {name: name, in: path, required: true, description: The account's username., schema: {type: string}}
    OfHolder: {name: Holder, in: query, description: Only this holder's webhooks., schema: {type: string}}
    Origin: {name: Origin, in: query, description: "A receiver's scheme, host and port.", schema: {type: string, examples: ['https://partner.example']}}
    Since: {name: Since, in: query, description: From this time on., schema: {type: string, format: date-time}}
    Until: {name: Until, in: query, description: Up to and including this time. A date or a minute counts whole., schema: {type: string, format: date-time}}
    After: {name: After, in: query, description: The `Next` of the page before., schema: {type: string}}
    Limit: {name: Limit, in: query, schema: {type: integer, minimum: 1, maximum: 500, default: 50}}
    CallKey:
      name: Idempotency-Key
      in: header
      description: Makes the call safe to repeat. It covers whatever has no `IdempotencyKey` of its own.
      schema: {type: string, minLength: 1, maxLength: 255}
    IdempotencyKey:
      {name: Idempotency-Key, in: header, required: true, description: The delivery's id., schema: {type: string}}
    BillbeeSignature:
      name: ms-signature
      in: header
      required: true
      description: The HMAC-SHA256 of the body in upper-case hex, keyed with the secret as UTF-8.
      schema: {type: string, pattern: '^sha256=[0-9A-F]{64}$'}

  responses:
    Done: {description: Done. The body is empty.}
    Counted:
      description: Accepted, for this many.
      content: {application/json: {schema: {$ref: '#/components/schemas/Count'}}}
    Refused:
      description: >-
        400 for a wrong request, 401 for wrong credentials, 403 for a missing scope, 404 for what does not exist or is
        someone else's, 408 for an upload that is too slow, 409 for a conflict, 413 for too many bytes, 415 for an unknown
        `Content-Encoding`, 429 for too many calls. Nothing was stored.
      content: {application/json: {schema: {$ref: '#/components/schemas/Error'}}}
    Unavailable:
      description: The database is down, full or behind. Try again.
      headers: {Retry-After: {description: Seconds to wait., required: true, schema: {type: integer}}}
      content: {application/json: {schema: {$ref: '#/components/schemas/Error'}}}
    Delivered: {description: Delivered.}
    Gone: {description: 'The webhook is paused, with an alert. Nothing is dropped.'}
    Throttled:
      description: With `Retry-After`, nothing goes to this webhook until then (at most an hour), and no attempt is used up.
      headers: {Retry-After: {description: Seconds or an HTTP date., schema: {type: string}}}
    Retried: {description: 'Tried again on the schedule, as is no answer. A redirect is not followed.'}

  schemas:
    Id: {type: string, pattern: '^[0-9a-f]{32}$', examples: [0199c3a4f2e17b3c9d41a6e85f20c7b9]}
    Time: {type: string, format: date-time, pattern: Z$, examples: ['2027-01-31T09:30:00.250Z']}
    TimeOrNull: {type: [string, 'null'], format: date-time, pattern: Z$, examples: ['2027-01-31T09:30:00.250Z']}
    Next: {type: [string, 'null'], description: Pass it as `After` for the next page. It is null on the last.}
    Scopes: {type: array, items: {type: string, enum: [webhooks, publish, read, publish-any, admin]}}
    Format: {type: string, enum: [billbee, bpnext, standard, template]}
    Template:
      type: [object, array, 'null']
      items: {}
      description: >-
        The body that the format `template` sends, with the headers of `standard`: at most 16 KiB. Its strings may have
        up to 100 placeholders: a path in `Data`, `$event`, `$module`, `$time`, `$id` or `$data`. A string that is only a
        placeholder keeps the value's type, and a missing value is empty. A change without a template keeps it.
      examples: [{text: 'Order {{OrderNumber}} is {{$event}}'}]
    Data:
      type: object
      description: At most 1 MiB and 64 levels deep. Receivers get it as published, but for white space between tokens.
      examples: [{OrderNumber: '10001', TotalCost: 23.8, Currency: EUR}]
    Error:
      type: object
      required: [Message]
      properties:
        Message: {type: string, minLength: 1, description: 'What is wrong, in which field, and what to do.'}
        Refused:
          type: array
          description: Only from a publish call. The events at fault, in order. `Message` is about the first.
          items: {$ref: '#/components/schemas/RefusedEvent'}
    RefusedEvent:
      type: object
      required: [Index, Status, Field, Message]
      properties:
        Index: {type: integer, minimum: 0}
        Status: {type: integer, description: What a call with this event alone would get.}
        Field: {type: string, description: 'The member at fault. With `Account`, the refusal holds for all events of that account.'}
        Message: {type: string}
        RetryAfterSeconds: {type: integer, minimum: 1}
    Count:
      type: object
      required: [Count]
      properties:
        Count: {type: integer, minimum: 0}

    Where:
      type: object
      maxProperties: 50
      description: >-
        Selects whole events. Each member's name is a path, and each must hold; through an array, for one element. A
        value, or a list of up to 1,000, means equal. An object has `Not`, `Min`, `Max`, `Prefix` or `Exists`. `{}` selects all.
      examples: [{State: [3, 4], Seller.ShopId: 7, TotalCost: {Min: 100}}]
    Paths:
      type: array
      maxItems: 50
      items: {type: string}
      description: A path is member names joined by dots, in any letter case. It goes through arrays.
      examples: [[InvoiceAddress, Customer.Email]]
    PreviewRequest:
      type: object
      properties:
        Filters: {type: array, items: {type: string}}
        Where: {$ref: '#/components/schemas/Where'}
        Only: {$ref: '#/components/schemas/Paths', description: Paths to keep. All else is left out.}
        Omit: {$ref: '#/components/schemas/Paths', description: Paths to leave out.}
        Template: {$ref: '#/components/schemas/Template'}
        Holder: {type: string, description: "The holder whose grant applies. Unless given, the caller's."}
        Limit: {type: integer, minimum: 1, maximum: 20, default: 5}
      examples: [{Filters: [order.*], Where: {State: 3}, Omit: [InvoiceAddress]}]
    Preview:
      type: object
      required: [Items, Examined, UnknownPaths]
      properties:
        Items: {type: array, items: {$ref: '#/components/schemas/Event'}, description: Newest first.}
        Bodies: {type: array, items: {}, description: What the `Template` makes of each of the `Items`.}
        Examined: {type: integer, minimum: 0, description: How many of the latest events `Where` was tried on.}
        UnknownPaths: {type: array, items: {type: string}, description: The paths that lead to nothing in any of those.}
    HolderRequest:
      type: object
      properties:
        Filters: {type: array, items: {type: string}, description: The event names that it may have. An empty list means `*`.}
        Where: {$ref: '#/components/schemas/Where'}
        Only: {$ref: '#/components/schemas/Paths', description: Paths to keep. All else is left out.}
        Omit: {$ref: '#/components/schemas/Paths', description: Paths to leave out.}
        Since: {type: string, format: date-time, description: 'The oldest events that it may have. Unless given, the time of its first key.'}
        MaxWebhooks: {type: integer, minimum: 0, maximum: 1000, description: 100 for a new holder other than `owner`.}
        AlertTo: {type: array, maxItems: 10, items: {type: string}, description: Gets the mails about the holder's webhooks.}
      examples: [{Filters: [order.*], Where: {Seller.ShopId: 7}, Omit: [InvoiceAddress], AlertTo: [ops@partner.example]}]
    Holder:
      type: object
      required: [Name, Filters, Where, Only, Omit, Since, FirstKeyAt, MaxWebhooks, AlertTo, Withholds, Keys, Webhooks]
      properties:
        Name: {type: string}
        Filters: {type: array, items: {type: string}}
        Where: {$ref: '#/components/schemas/Where'}
        Only: {$ref: '#/components/schemas/Paths', description: Paths to keep. All else is left out.}
        Omit: {$ref: '#/components/schemas/Paths', description: Paths to leave out.}
        Since: {$ref: '#/components/schemas/TimeOrNull', description: Null until it is given or the holder has had a key.}
        FirstKeyAt: {$ref: '#/components/schemas/TimeOrNull'}
        MaxWebhooks: {type: integer, minimum: 0}
        AlertTo: {type: array, items: {type: string}}
        Withholds: {type: boolean, description: 'If so, the holder can have only `webhooks` keys and tokens.'}
        Keys: {type: integer, minimum: 0}
        Webhooks: {type: integer, minimum: 0}
        Warnings: {type: array, items: {type: string}, description: What of the grant has no effect yet.}
    WebhookRequest:
      type: object
      description: A near miss of a known member is refused. Other unknown members are ignored, and named in `Warnings`.
      required: [WebHookUri]
      properties:
        Name:
          type: string
          maxLength: 255
          description: Unique for the holder, in any letter case. A POST with a known one updates that webhook, and keeps what it leaves out.
        Id: {type: string, description: A POST ignores it. In a PUT it must be the one in the path.}
        WebHookUri: {type: string, description: An absolute http or https URL.}
        Secret:
          type: string
          description: >-
            32 to 64 characters for `billbee`, up to 256 for the others; `whsec_` and base64 for `standard`. A POST
            without one generates it.
        Description: {type: string}
        IsPaused: {type: boolean, description: A paused webhook is sent nothing and gets it all on resuming.}
        Filters:
          type: array
          items: {type: string}
          description: Event names in any letter case, `*`, `order.*` or `*.created`. An empty list means `*`.
        Headers: {type: object, additionalProperties: {type: string}, description: Sent with every request.}
        Properties: {type: object, description: Handed back unchanged in every `billbee` delivery.}
        Where: {$ref: '#/components/schemas/Where'}
        Only: {$ref: '#/components/schemas/Paths', description: Paths to keep. All else is left out.}
        Omit: {$ref: '#/components/schemas/Paths', description: Paths to leave out.}
        Format: {$ref: '#/components/schemas/Format', description: '`billbee` unless given. Fixed at creation.'}
        Template: {$ref: '#/components/schemas/Template'}
        MaxBatchSize: {type: integer, minimum: 1, maximum: 1000, description: Events in one `billbee` delivery; 100 unless given.}
        BatchWindowMs:
          {type: integer, minimum: 0, maximum: 3600000, description: How long to wait for a fuller batch; 0 unless given.}
        MaxConcurrency:
          type: integer
          minimum: 1
          maximum: 256
          description: Requests in flight over all nodes. Unless given, 1 for `billbee` and `template`, and 16 for the others.
        MaxPerSecond: {type: number, minimum: 0, description: Requests a second over all nodes. 0 is no limit.}
        Ordered: {type: boolean, description: 'One request at a time, and a failed delivery holds back later ones.'}
      examples:
        - WebHookUri: https://shop.example.com/hooks/billbee
          Filters: [order.*]
          Headers: {X-Shop: berlin}
          Properties: {SystemId: Shop_01}
    WebhookPatch:
      type: object
      description: The members mean what they do in a registration. `Filters`, `Headers` and `Properties` are replaced whole.
      properties:
        Name: {type: string, maxLength: 255, description: An empty one removes it.}
        WebHookUri: {type: string}
        Secret: {type: string}
        Description: {type: string}
        IsPaused: {type: boolean}
        Filters: {type: array, items: {type: string}}
        Headers: {type: object, additionalProperties: {type: string}}
        Properties: {type: object}
        Where: {$ref: '#/components/schemas/Where'}
        Only: {$ref: '#/components/schemas/Paths', description: Paths to keep. All else is left out.}
        Omit: {$ref: '#/components/schemas/Paths', description: Paths to leave out.}
        Template: {$ref: '#/components/schemas/Template'}
        MaxBatchSize: {type: integer, minimum: 1, maximum: 1000}
        BatchWindowMs: {type: integer, minimum: 0, maximum: 3600000}
        MaxConcurrency: {type: integer, minimum: 1, maximum: 256}
        MaxPerSecond: {type: number, minimum: 0}
        Ordered: {type: boolean}
      examples: [{IsPaused: true}]
    Webhook:
      type: object
      required: [Id, WebHookUri, Secret, Description, IsPaused, Filters, Headers, Properties, Format, MaxBatchSize,
        BatchWindowMs, MaxConcurrency, MaxPerSecond, Ordered, Where, Only, Omit, Holder, CreatedAt]
      properties:
        Id: {$ref: '#/components/schemas/Id'}
        Name: {type: string, description: Empty if it has none.}
        WebHookUri: {type: string, description: 'As it was given, but with asterisks for a password.'}
        Secret: {type: string, minLength: 32, description: 32 asterisks in every answer but the first.}
        Description: {type: string}
        IsPaused: {type: boolean}
        Filters: {type: array, items: {type: string}, description: In lower case.}
        Headers:
          type: object
          additionalProperties: {type: string}
          description: Credentials read as asterisks, and so do all values of another holder's webhook.
        Properties: {type: object}
        Where: {$ref: '#/components/schemas/Where'}
        Only: {$ref: '#/components/schemas/Paths', description: Paths to keep. All else is left out.}
        Omit: {$ref: '#/components/schemas/Paths', description: Paths to leave out.}
        Format: {$ref: '#/components/schemas/Format'}
        Template: {$ref: '#/components/schemas/Template'}
        MaxBatchSize: {type: integer, minimum: 1, maximum: 1000}
        BatchWindowMs: {type: integer, minimum: 0}
        MaxConcurrency: {type: integer, minimum: 1, maximum: 256}
        MaxPerSecond: {type: number, minimum: 0, description: 0 is no limit.}
        Ordered: {type: boolean}
        Selective: {type: boolean, description: "Set if a `Where` or the holder's grant can keep back events that `Filters` match. Counts are then upper bounds."}
        Holder: {type: string, description: The holder of the key that registered it.}
        CreatedAt: {$ref: '#/components/schemas/Time'}
        Warnings: {type: array, items: {type: string}, description: 'Names the headers that are kept but not sent, and the members that were ignored.'}
    Filter:
      type: object
      required: [Name, Description]
      properties:
        Name: {type: string}
        Description: {type: string}
    WebhookStatus:
      type: object
      required: [State, Waiting, OldestWaitingAt, Pending, Failed, LastSuccessAt, LastError, FailingSince, Outage, HeldUntil]
      properties:
        State: {type: string, enum: [active, paused, failing, damaged], description: '`failing` while its latest attempt failed; `damaged` if its stored settings cannot be read.'}
        PauseReason: {type: string, enum: [gone, revoked], description: "Set if waggle paused it, after a 410 or the revocation of its holder's last key."}
        Waiting: {type: integer, minimum: 0, description: 'Events that no delivery carries yet, those of replays included. It goes by name alone, so with a `Where` or a grant it is an upper bound.'}
        OldestWaitingAt: {$ref: '#/components/schemas/TimeOrNull'}
        Pending: {type: integer, minimum: 0, description: Deliveries that are under way or will be tried again.}
        Failed: {type: integer, minimum: 0, description: 'Deliveries that were given up, and not retried or cancelled since. Tests are left out.'}
        LastSuccessAt: {$ref: '#/components/schemas/TimeOrNull'}
        LastError: {type: string, description: Why the latest failed attempt failed.}
        FailingSince: {$ref: '#/components/schemas/TimeOrNull', description: The first failure after the last success.}
        Outage: {type: boolean, description: New events wait until a probe succeeds.}
        HeldUntil: {$ref: '#/components/schemas/TimeOrNull', description: The end of a `Retry-After` that is in force.}
    TestRequest:
      type: object
      properties:
        Event: {type: string, description: The event type whose example to send., examples: [order.created]}
    TestResult:
      allOf:
        - $ref: '#/components/schemas/Attempt'
        - type: object
          required: [DeliveryId]
          properties:
            DeliveryId: {type: string}
    NewSecret:
      type: object
      required: [Secret]
      properties:
        Secret: {type: string, pattern: ^whsec_}
    ReplayRequest:
      type: object
      description: It needs either `Since` or `EventIds`.
      properties:
        Since: {type: string, format: date-time}
        Until: {type: string, format: date-time}
        EventIds: {type: array, items: {type: string}}
        DryRun: {type: boolean, description: Only count them.}
      examples: [{Since: '2027-01-31T00:00:00Z', DryRun: true}]
    SkipRequest:
      type: object
      properties:
        Until: {type: string, format: date-time, description: Keep the events that were published later than this.}
    Skipped:
      type: object
      required: [Skipped, Cancelled]
      properties:
        Skipped: {type: integer, minimum: 0, description: Waiting events that were dropped.}
        Cancelled: {type: integer, minimum: 0, description: Pending deliveries that were given up.}

    Publication:
      oneOf:
        - $ref: '#/components/schemas/NewEvent'
        - {type: array, maxItems: 1000, items: {$ref: '#/components/schemas/NewEvent'}}
    NewEvent:
      type: object
      required: [Event, Data]
      properties:
        Event: {type: string, description: A declared event type.}
        Data: {$ref: '#/components/schemas/Data'}
        IdempotencyKey:
          type: string
          maxLength: 255
          description: A repeat stores nothing and answers with the first id, while the event is retained and for at least 7 days.
        Module: {type: string, description: 'Unless given, that of the event type, or else `waggle`.'}
        Account: {type: string, minLength: 1, description: 'With the scope `publish-any`, the username that the event is for.'}
      examples:
        - {Event: order.updated, Data: {OrderNumber: '10001', TotalCost: 23.8}, IdempotencyKey: order-10001-v2}
    Published:
      type: object
      required: [Ids, Queued]
      properties:
        Ids: {type: array, items: {$ref: '#/components/schemas/Id'}, description: In the order of the request.}
        Queued: {type: integer, minimum: 0, description: 'Pairs of a new event and a webhook whose `Filters` match its name, paused ones included. A `Where` or a grant may let fewer through.'}
        Warnings: {type: array, items: {type: string}, description: Only from the relay. The first ten Notifications that it dropped.}
        Repeated: {type: integer, minimum: 1, description: Events whose key showed them to be stored already.}
    Event:
      type: object
      required: [Id, Event, Module, Data, Erased, CreatedAt]
      properties:
        Id: {$ref: '#/components/schemas/Id'}
        Event: {type: string}
        Module: {type: string}
        Data: {$ref: '#/components/schemas/Data'}
        Erased: {type: boolean, description: 'If so, `Data` is `{}`.'}
        CreatedAt: {$ref: '#/components/schemas/Time'}
    EventDetail:
      allOf:
        - $ref: '#/components/schemas/Event'
        - type: object
          required: [Deliveries, Waiting, Skipped]
          properties:
            Deliveries: {type: array, items: {$ref: '#/components/schemas/Delivery'}}
            Waiting: {type: array, items: {$ref: '#/components/schemas/Wait'}}
            Skipped: {type: array, items: {$ref: '#/components/schemas/Skip'}}
    Skip:
      type: object
      description: A webhook that was to get the event and will not. One whose delivery was cancelled is among the deliveries instead.
      required: [WebhookId, Url, Reason, At]
      properties:
        WebhookId: {$ref: '#/components/schemas/Id'}
        Url: {type: string}
        Reason: {type: string, enum: [skipped, erased, condition, withheld], description: "`condition` is the webhook's `Where`, and `withheld` its holder's grant."}
        At: {$ref: '#/components/schemas/TimeOrNull'}
    Wait:
      type: object
      description: A webhook that will get the event and has no delivery for it yet.
      required: [WebhookId, Url, Reason]
      properties:
        WebhookId: {$ref: '#/components/schemas/Id'}
        Url: {type: string}
        Reason: {type: string, enum: [paused, throttled, outage, ordered, damaged, queued]}
    EventTypeRequest:
      type: object
      properties:
        Display: {type: string}
        Description: {type: string}
        Module: {type: string, description: The module of the events that name none.}
        Example: {type: object, description: The data that a test of this type carries.}
    EventType:
      allOf:
        - type: object
          required: [Name, Display, Description, Module]
          properties:
            Name: {type: string, pattern: '^[a-z0-9._-]+$', examples: [invoice.paid]}
        - $ref: '#/components/schemas/EventTypeRequest'

    DeliveryState: {type: string, enum: [pending, delivered, failed, cancelled]}
    Delivery:
      type: object
      required: [Id, WebhookId, Url, Label, State, EventCount, AttemptCount, CreatedAt, NextAttemptAt]
      properties:
        Id: {type: string, description: Spelled as the receiver saw it.}
        WebhookId: {type: string, description: Empty for a direct send.}
        Url: {type: string}
        Label: {type: string}
        State: {$ref: '#/components/schemas/DeliveryState'}
        EventCount: {type: integer, minimum: 0}
        AttemptCount: {type: integer, minimum: 0}
        CreatedAt: {$ref: '#/components/schemas/Time'}
        NextAttemptAt: {$ref: '#/components/schemas/TimeOrNull'}
        Closed: {type: string, enum: [split, erased, withheld], description: Set if it can never go out again.}
    RetryRequest:
      type: object
      properties:
        Split: {type: boolean, description: A receiver that has processed the batch without saying so gets its events twice.}
    DeliveryDetail:
      allOf:
        - $ref: '#/components/schemas/Delivery'
        - type: object
          required: [Body, EventIds, Attempts]
          properties:
            Body: {type: string, description: 'The text of the latest request, with the current `Only`, `Omit` and grant, and without what has been erased since.'}
            EventIds: {type: array, items: {$ref: '#/components/schemas/Id'}}
            ErasedEventIds: {type: array, items: {$ref: '#/components/schemas/Id'}}
            WithheldEventIds: {type: array, items: {$ref: '#/components/schemas/Id'}, description: Those that the holder's grant withholds by now.}
            Doubtful: {type: boolean, description: 'Set on an undelivered batch that the receiver may have processed, which waggle does not split by itself.'}
            Attempts: {type: array, items: {$ref: '#/components/schemas/Attempt'}}
    Attempt:
      type: object
      required: [Number, At, Status, DurationMs, Error, Response]
      properties:
        Number: {type: integer, minimum: 1}
        At: {$ref: '#/components/schemas/Time'}
        Status: {type: integer, description: 0 where no answer came.}
        DurationMs: {type: integer, minimum: 0}
        Error: {type: string, description: Empty for a success.}
        Response: {type: string, maxLength: 4096, description: The first 4 KiB of the answer.}
        ResponseWithheld: {type: boolean, description: "`Response` is empty, since it may quote what the caller's grant withholds by now."}
    DeliveryFilter:
      type: object
      minProperties: 1
      properties:
        WebhookId: {type: string}
        State: {$ref: '#/components/schemas/DeliveryState'}
        Label: {type: string}
        Since: {type: string, format: date-time}
        Until: {type: string, format: date-time}
      examples: [{State: failed}]

    SendRequest:
      type: object
      required: [Url, Payload]
      properties:
        Url: {type: string, description: An absolute http or https URL.}
        Payload: {description: 'The whole body, at most 1 MiB and 64 levels deep.'}
        SigningSecretName: {type: string, description: A named secret. Without one the send is not signed.}
        Label: {type: string, description: Finds the send in the list of deliveries.}
        Module: {type: string, description: '`waggle` unless given.'}
        IdempotencyKey: {type: string, maxLength: 255}
      examples: [{Url: 'https://partner.example.com/in', Payload: {text: Order 10001 has shipped.}, Label: partner-sync}]
    Sent:
      type: object
      required: [Id]
      properties:
        Id: {$ref: '#/components/schemas/Id', description: The id of the delivery.}
    SecretRequest:
      type: object
      required: [Value]
      properties:
        Value: {type: string}
        Module: {type: string, description: 'Without one, it serves every module.'}
    Secret:
      type: object
      required: [Name, Module, UpdatedAt]
      properties:
        Name: {type: string}
        Module: {type: string}
        UpdatedAt: {$ref: '#/components/schemas/Time'}
    SourceRequest:
      type: object
      required: [Secret]
      properties:
        Secret: {type: string, description: The secret of the webhook at Billbee., minLength: 32, maxLength: 64}
    Source:
      type: object
      required: [Name, Url, CreatedAt, LastSuccessAt, LastRefusalAt, LastRefusal, Refusing]
      properties:
        Name: {type: string}
        Url: {type: string, description: What to register at Billbee.}
        CreatedAt: {$ref: '#/components/schemas/Time'}
        LastSuccessAt: {$ref: '#/components/schemas/TimeOrNull'}
        LastRefusalAt: {$ref: '#/components/schemas/TimeOrNull'}
        LastRefusal: {type: string, description: Why a delivery was last refused.}
        Refusing: {type: boolean, description: The latest delivery was refused.}

    Alert:
      type: object
      description: Also the body that `--alert-url` is sent, which adds the members that Slack and Discord read.
      required: [Id, Kind, Account, WebhookId, Url, Description, Count, Message, CreatedAt, SentAt, Failures]
      properties:
        Id: {type: string}
        Kind: {type: string, enum: [delivery.failed, webhook.gone, webhook.failing, webhook.recovered, webhook.damaged, backlog.old,
          source.refused, source.dropped, test]}
        Account: {type: string}
        WebhookId: {type: string, description: Empty for direct sends.}
        Url: {type: string, description: "The receiver's origin, without the path."}
        Description: {type: string, description: "The webhook's present description."}
        Count: {type: integer, description: How many occurrences it sums up.}
        Message: {type: string}
        CreatedAt: {$ref: '#/components/schemas/Time'}
        SentAt: {$ref: '#/components/schemas/TimeOrNull', description: When every channel had taken it.}
        Failures:
          type: array
          description: Each channel whose last try failed. Only `admin` is told the reason.
          items: {$ref: '#/components/schemas/ChannelResult'}
    AuditEntry:
      type: object
      required: [Id, CreatedAt, Account, Via, KeyId, KeyAccount, Holder, Address, Action, Object, Detail]
      properties:
        Id: {type: string}
        CreatedAt: {$ref: '#/components/schemas/Time'}
        Account: {type: string, description: The account that was changed. Empty for a change to the whole gateway.}
        Via: {type: string, enum: [api, console, database], description: 'With `database`, a command or a starting node made the change, with no key.'}
        KeyId: {type: string, description: "The caller's key, or the one that its token was made with."}
        KeyAccount: {type: string, description: The account of that key. It differs from `Account` where an admin acted.}
        Holder: {type: string, description: The holder of that key.}
        Address: {type: string, description: "The caller's IP address. Only `admin` sees that of another account's key."}
        Action: {type: string, examples: [webhook.update]}
        Object: {type: string, description: The id or the name of what was changed.}
        Detail: {type: string, description: 'The fields that changed, or the conditions of the call. Never a secret.', examples: [IsPaused=true]}
    Health:
      type: object
      required: [Status]
      properties:
        Status: {type: string, enum: [ok]}
    ChannelResult:
      type: object
      required: [Channel, Error]
      properties:
        Channel: {type: string, enum: [mail, url, holder], description: "`holder` is the mail to the `AlertTo` of the webhook's holder."}
        Error: {type: string, description: Empty for a success.}

    AccountWebhook:
      allOf:
        - $ref: '#/components/schemas/Webhook'
        - type: object
          required: [Account, Status]
          properties:
            Account: {type: string}
            Status: {$ref: '#/components/schemas/WebhookStatus'}
    AccountDelivery:
      allOf:
        - $ref: '#/components/schemas/Delivery'
        - type: object
          required: [Account]
          properties:
            Account: {type: string}
    AllDeliveriesFilter:
      type: object
      minProperties: 1
      properties:
        Origin: {type: string, description: 'The direct sends to this receiver, and the deliveries to the webhooks that point at it now.'}
        Holder: {type: string}
        WebhookId: {type: string}
        State: {$ref: '#/components/schemas/DeliveryState'}
        Label: {type: string}
        Since: {type: string, format: date-time}
        Until: {type: string, format: date-time}
      examples: [{Origin: 'https://partner.example'}]
    Found:
      type: object
      required: [Kind, Id, Account, CreatedAt]
      properties:
        Kind: {type: string, enum: [webhook, delivery, event, key, alert]}
        Id: {type: string}
        Account: {type: string}
        Holder: {type: string}
        WebhookId: {type: string, description: Set for a webhook's delivery or alert.}
        Deleted: {type: boolean, description: Set for a webhook of which only its deliveries are left.}
        CreatedAt: {$ref: '#/components/schemas/Time'}
    Overview:
      type: object
      required: [Accounts, Webhooks, FailingWebhooks, PausedWebhooks, Pending, Failed, Receivers, ReceiverCount, Sources, Backlogs, Busiest, Nodes]
      properties:
        Accounts: {type: integer, minimum: 0}
        Webhooks: {type: integer, minimum: 0}
        FailingWebhooks: {type: integer, minimum: 0}
        PausedWebhooks: {type: integer, minimum: 0}
        Pending: {type: integer, minimum: 0}
        Failed: {type: integer, minimum: 0}
        Receivers: {type: array, items: {$ref: '#/components/schemas/FailingReceiver'}}
        ReceiverCount: {type: integer, minimum: 0, description: How many receivers have trouble in all.}
        Sources: {type: array, items: {$ref: '#/components/schemas/RefusingSource'}}
        Backlogs: {type: array, items: {$ref: '#/components/schemas/Backlog'}}
        Busiest: {type: array, items: {$ref: '#/components/schemas/BusyAccount'}}
        Nodes: {type: array, items: {$ref: '#/components/schemas/Node'}}
    FailingReceiver:
      type: object
      description: The webhooks and direct sends to one origin that fail, or have failed deliveries.
      required: [Origin, Accounts, Webhooks, Pending, Failed, FailingSince, LastError]
      properties:
        Origin: {type: string, description: Empty if it cannot be read.}
        Accounts: {type: integer, minimum: 0}
        Webhooks: {type: integer, minimum: 0}
        Pending: {type: integer, minimum: 0}
        Failed: {type: integer, minimum: 0}
        FailingSince: {$ref: '#/components/schemas/TimeOrNull', description: Null if it works again.}
        LastError: {type: string}
    RefusingSource:
      type: object
      required: [Account, Name, LastRefusal]
      properties:
        Account: {type: string}
        Name: {type: string}
        LastRefusal: {type: string}
    Backlog:
      type: object
      required: [Account, WebhookId, Holder, Origin, State, Waiting, OldestWaitingAt]
      properties:
        Account: {type: string}
        WebhookId: {$ref: '#/components/schemas/Id'}
        Holder: {type: string}
        Origin: {type: string}
        State: {type: string, enum: [active, paused, failing, damaged]}
        Waiting: {type: integer, minimum: 0}
        OldestWaitingAt: {$ref: '#/components/schemas/TimeOrNull'}
    BusyAccount:
      type: object
      description: An account's attempts in the last five minutes.
      required: [Account, Events, Delivered, Failed]
      properties:
        Account: {type: string}
        Events: {type: integer, minimum: 0, description: Events that were delivered.}
        Delivered: {type: integer, minimum: 0}
        Failed: {type: integer, minimum: 0}
    Node:
      type: object
      required: [Host, Since, Shards]
      properties:
        Host: {type: string}
        Since: {$ref: '#/components/schemas/Time'}
        Shards: {type: integer, minimum: 0, description: Its share of the sending. Those of all nodes add up to 128.}
    AccountWebhookPage:
      type: object
      required: [Items, Next]
      properties:
        Items: {type: array, items: {$ref: '#/components/schemas/AccountWebhook'}}
        Next: {$ref: '#/components/schemas/Next'}
    AccountDeliveryPage:
      type: object
      required: [Items, Next]
      properties:
        Items: {type: array, items: {$ref: '#/components/schemas/AccountDelivery'}}
        Next: {$ref: '#/components/schemas/Next'}

    AccountRequest:
      type: object
      required: [Username]
      properties:
        Username: {type: string, description: Letter case is ignored.}
        Password: {type: string, description: Generated unless given.}
        ApiKey: {type: string, description: Generated unless given.}
        Scopes: {$ref: '#/components/schemas/Scopes', description: '`webhooks` unless given.'}
      examples: [{Username: shop@example.com, Scopes: [webhooks, publish]}]
    Credentials:
      type: object
      required: [Username, Password, ApiKey]
      properties:
        Username: {type: string}
        Password: {type: string}
        ApiKey: {type: string}
    Account:
      type: object
      required: [Username, MaxEventsPerSecond, CreatedAt]
      properties:
        Username: {type: string}
        MaxEventsPerSecond: {type: integer, minimum: 0, description: 0 is no limit.}
        CreatedAt: {$ref: '#/components/schemas/Time'}
    AccountSettings:
      type: object
      description: What is left out is generated for a new account, and kept for one that exists.
      properties:
        Password: {type: string}
        MaxEventsPerSecond:
          type: integer
          minimum: 0
          description: How many events and direct sends each node takes from the account. Past that, calls get 429. 0 is no limit.
        ApiKey: {type: string, description: "A new account's first key. If the account exists and its owner has no such key, the call is 409."}
        Scopes: {$ref: '#/components/schemas/Scopes', description: The scopes of that key; `webhooks` unless given.}
      examples: [{MaxEventsPerSecond: 200}]
    ProvisionedAccount:
      allOf:
        - $ref: '#/components/schemas/Account'
        - type: object
          required: [Created]
          properties:
            Created: {type: boolean, description: This call has created the account.}
            Password: {type: string, description: Only if it was created.}
            ApiKey: {type: string, description: Only if it was created.}
    KeyRequest:
      type: object
      required: [Holder]
      properties:
        Holder: {type: string, description: Who uses the key. Webhooks belong to their holder.}
        ApiKey: {type: string, description: 'Generated unless given. With the scope `admin` or `publish-any`, at least 16 characters.'}
        Scopes: {$ref: '#/components/schemas/Scopes', description: '`webhooks` unless given.'}
        ExpiresAt: {type: string, format: date-time, description: When the key and its tokens stop working. Without it they never do.}
      examples: [{Holder: parcel-service}]
    Key:
      type: object
      required: [Id, Holder, Scopes, CreatedAt, LastUsedAt, ExpiresAt]
      properties:
        Id: {type: string}
        Holder: {type: string}
        Scopes: {$ref: '#/components/schemas/Scopes'}
        ApiKey: {type: string, description: Only in the answer that creates it.}
        CreatedAt: {$ref: '#/components/schemas/Time'}
        LastUsedAt: {$ref: '#/components/schemas/TimeOrNull', description: When the key or one of its tokens was last accepted. It may be a minute behind.}
        ExpiresAt: {$ref: '#/components/schemas/TimeOrNull'}
    TokenRequest:
      type: object
      properties:
        Scopes: {$ref: '#/components/schemas/Scopes', description: 'Never more than the key has. Unless given, those of the key without `admin`.'}
        TtlSeconds: {type: integer, minimum: 1, maximum: 2592000, default: 3600}
      examples: [{Scopes: [webhooks], TtlSeconds: 900}]
    Token:
      type: object
      required: [Token, ExpiresAt, ConsoleUrl]
      properties:
        Token: {type: string}
        ExpiresAt: {$ref: '#/components/schemas/Time'}
        ConsoleUrl: {type: string, description: A link that signs in to the console once.}

    AccountPage:
      type: object
      required: [Items, Next]
      properties:
        Items: {type: array, items: {$ref: '#/components/schemas/Account'}}
        Next: {$ref: '#/components/schemas/Next'}
    AuditEntryPage:
      type: object
      required: [Items, Next]
      properties:
        Items: {type: array, items: {$ref: '#/components/schemas/AuditEntry'}}
        Next: {$ref: '#/components/schemas/Next'}
    AlertPage:
      type: object
      required: [Items, Next]
      properties:
        Items: {type: array, items: {$ref: '#/components/schemas/Alert'}}
        Next: {$ref: '#/components/schemas/Next'}
    ChannelResultPage:
      type: object
      required: [Items, Next]
      properties:
        Items: {type: array, items: {$ref: '#/components/schemas/ChannelResult'}}
        Next: {$ref: '#/components/schemas/Next'}
    DeliveryPage:
      type: object
      required: [Items, Next]
      properties:
        Items: {type: array, items: {$ref: '#/components/schemas/Delivery'}}
        Next: {$ref: '#/components/schemas/Next'}
    EventPage:
      type: object
      required: [Items, Next]
      properties:
        Items: {type: array, items: {$ref: '#/components/schemas/Event'}}
        Next: {$ref: '#/components/schemas/Next'}
    FeedPage:
      type: object
      required: [Items, Next]
      properties:
        Items: {type: array, items: {$ref: '#/components/schemas/Event'}}
        Next: {type: string, minLength: 1, description: Pass it as `After` in the next call. It is always set.}
    EraseRequest:
      type: object
      required: [Where]
      properties:
        Where: {type: object, minProperties: 1, description: A condition as on a webhook.}
        DryRun: {type: boolean, description: Only count the events.}
      examples: [{Where: {Customer.Id: 4711}, DryRun: true}]
    EventTypePage:
      type: object
      required: [Items, Next]
      properties:
        Items: {type: array, items: {$ref: '#/components/schemas/EventType'}}
        Next: {$ref: '#/components/schemas/Next'}
    HolderPage:
      type: object
      required: [Items, Next]
      properties:
        Items: {type: array, items: {$ref: '#/components/schemas/Holder'}}
        Next: {$ref: '#/components/schemas/Next'}
    KeyPage:
      type: object
      required: [Items, Next]
      properties:
        Items: {type: array, items: {$ref: '#/components/schemas/Key'}}
        Next: {$ref: '#/components/schemas/Next'}
    SecretPage:
      type: object
      required: [Items, Next]
      properties:
        Items: {type: array, items: {$ref: '#/components/schemas/Secret'}}
        Next: {$ref: '#/components/schemas/Next'}
    SourcePage:
      type: object
      required: [Items, Next]
      properties:
        Items: {type: array, items: {$ref: '#/components/schemas/Source'}}
        Next: {$ref: '#/components/schemas/Next'}

    BillbeeDelivery:
      type: object
      required: [Id, Attempt, Properties, Notifications]
      properties:
        Id: {type: string, format: uuid}
        Attempt: {type: integer, minimum: 1}
        Properties: {type: object, description: The webhook's own.}
        Notifications:
          type: array
          description: In the order of publishing.
          items:
            type: object
            description: >-
              `Action`, and then the members of the event's `Data`. One of those that is named `Action` is left out if
              it repeats the event's name, and is otherwise sent as `DataAction`.
            required: [Action]
            properties:
              Action: {type: string, description: The event's name.}
            examples: [{Action: order.updated, OrderNumber: '10001', TotalCost: 23.8}]
    BpNexTDelivery:
      type: object
      required: [id, module, event, timestamp, data]
      properties:
        id: {$ref: '#/components/schemas/Id'}
        module: {type: string}
        event: {type: string}
        timestamp: {$ref: '#/components/schemas/Time', description: When the event was published.}
        data: {$ref: '#/components/schemas/Data'}
    StandardDelivery:
      type: object
      required: [type, timestamp, data]
      properties:
        type: {type: string, description: The event's name.}
        timestamp: {$ref: '#/components/schemas/Time', description: When the event was published.}
        data: {$ref: '#/components/schemas/Data'}
