# Prometheus rules for waggle, scraped as the job "waggle". docs/operations.md describes the series.
groups:
  - name: waggle
    rules:
      - alert: WaggleDown
        expr: absent(up{job="waggle"} == 1)
        for: 2m
        labels: {severity: page}
        annotations:
          summary: No waggle node answers.

      - alert: WaggleCannotStore
        expr: sum(rate(waggle_http_request_duration_seconds_count{code="503"}[5m])) > 0
        for: 10m
        labels: {severity: page}
        annotations:
          summary: Calls get 503. The database is down, full or behind.

      - alert: WaggleNotSending
        expr: sum(waggle_slots) < 128
        for: 2m
        labels: {severity: page}
        annotations:
          summary: Some webhooks have no node that sends for them.

      - alert: WaggleBacklogOld
        expr: max(waggle_backlog_oldest_seconds) > 3600
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: A webhook is paused or more than an hour behind. The console's overview names it.

      - alert: WaggleAttemptsFailing
        expr: sum(rate(waggle_attempts_total{outcome=~"rejected|unanswered"}[15m])) > 0.5 * sum(rate(waggle_attempts_total[15m]))
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: More than half of all attempts fail.

      - alert: WaggleDeliveriesGivenUp
        expr: sum(increase(waggle_deliveries_failed_total[1h])) > 0
        labels: {severity: ticket}
        annotations:
          summary: Deliveries have used up their schedule. Retry them once the receiver works.

      - alert: WaggleManyWebhooksFailing
        expr: sum(waggle_webhooks{state="failing"}) > 0.1 * sum(waggle_webhooks{state=~"active|failing"})
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: More than a tenth of the webhooks fail. `waggle overview` groups them by receiver.

      - alert: WaggleWebhookDamaged
        expr: sum(waggle_webhooks{state="damaged"}) > 0
        labels: {severity: ticket}
        annotations:
          summary: A webhook's stored settings cannot be read. `waggle webhooks --all --state damaged` names it.

  # These stay silent where no `waggle outbox` is scraped.
  - name: waggle-outbox
    rules:
      - alert: WaggleOutboxUnhealthy
        expr: max(waggle_outbox_healthy) == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: No outbox command can work. Its /healthz has the cause.

      - alert: WaggleOutboxLagging
        expr: max(waggle_outbox_lag_seconds) > 60
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: Rows wait in the outbox for more than a minute. The command's log names the accounts.

      - alert: WaggleOutboxRowsRefused
        expr: max(waggle_outbox_refused_rows) > 0
        labels: {severity: ticket}
        annotations:
          summary: The outbox has rows that are wrong in themselves. Their column reason says why.
