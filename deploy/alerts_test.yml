# Each rule of alerts.yml stays silent through harmless trouble, and then fires: promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: one node of two is enough, and none is not
    interval: 1m
    input_series:
      - {series: 'up{job="waggle",instance="a"}', values: 1x4 0x20}
      - {series: 'up{job="waggle",instance="b"}', values: 1x14 0x10}
    alert_rule_test:
      - {alertname: WaggleDown, eval_time: 14m, exp_alerts: []}
      - alertname: WaggleDown
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: No waggle node answers.

  - name: a switchover passes, and lasting 503s do not
    interval: 1m
    input_series:
      - {series: 'waggle_http_request_duration_seconds_count{code="503"}', values: 0 5x18 5+5x20}
      - {series: 'waggle_http_request_duration_seconds_count{code="202"}', values: 0+100x40}
    alert_rule_test:
      - {alertname: WaggleCannotStore, eval_time: 15m, exp_alerts: []}
      - alertname: WaggleCannotStore
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: Calls get 503. The database is down, full or behind.

  - name: shards move between nodes, and then some have none
    interval: 1m
    input_series:
      - {series: 'waggle_slots{instance="a"}', values: 64x4 64 128x8 100x10}
      - {series: 'waggle_slots{instance="b"}', values: 64x4 0x20}
    alert_rule_test:
      - {alertname: WaggleNotSending, eval_time: 7m, exp_alerts: []}
      - alertname: WaggleNotSending
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: Some webhooks have no node that sends for them.

  - name: a backlog grows older than an hour
    interval: 1m
    input_series:
      - {series: 'waggle_backlog_oldest_seconds{instance="a"}', values: 0+60x90}
      - {series: 'waggle_backlog_oldest_seconds{instance="b"}', values: 0x90}
    alert_rule_test:
      - {alertname: WaggleBacklogOld, eval_time: 70m, exp_alerts: []}
      - alertname: WaggleBacklogOld
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations:
              summary: A webhook is paused or more than an hour behind. The console's overview names it.

  - name: a quarter of the attempts fails, and then all do
    interval: 1m
    input_series:
      - {series: 'waggle_attempts_total{outcome="delivered"}', values: 0+30x49 1500x60}
      - {series: 'waggle_attempts_total{outcome="rejected"}', values: 0+10x110}
      - {series: 'waggle_attempts_total{outcome="throttled"}', values: 0x110}
    alert_rule_test:
      - {alertname: WaggleAttemptsFailing, eval_time: 50m, exp_alerts: []}
      - alertname: WaggleAttemptsFailing
        eval_time: 100m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations:
              summary: More than half of all attempts fail.

  - name: a delivery is given up
    interval: 1m
    input_series:
      - {series: 'waggle_deliveries_failed_total', values: 0x9 1x10}
    alert_rule_test:
      - {alertname: WaggleDeliveriesGivenUp, eval_time: 9m, exp_alerts: []}
      - alertname: WaggleDeliveriesGivenUp
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations:
              summary: Deliveries have used up their schedule. Retry them once the receiver works.

  - name: one merchant fails, and then a partner of many
    interval: 1m
    input_series:
      - {series: 'waggle_webhooks{state="active"}', values: 99x29 70x20}
      - {series: 'waggle_webhooks{state="failing"}', values: 1x29 30x20}
      - {series: 'waggle_webhooks{state="paused"}', values: 500x50}
    alert_rule_test:
      - {alertname: WaggleManyWebhooksFailing, eval_time: 29m, exp_alerts: []}
      - alertname: WaggleManyWebhooksFailing
        eval_time: 46m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations:
              summary: More than a tenth of the webhooks fail. `waggle overview` groups them by receiver.

  - name: a webhook is damaged
    interval: 1m
    input_series:
      - {series: 'waggle_webhooks{state="damaged"}', values: 0x4 1x5}
      - {series: 'waggle_webhooks{state="active"}', values: 9x10}
    alert_rule_test:
      - {alertname: WaggleWebhookDamaged, eval_time: 4m, exp_alerts: []}
      - alertname: WaggleWebhookDamaged
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations:
              summary: A webhook's stored settings cannot be read. `waggle webhooks --all --state damaged` names it.

  - name: a standby takes over, and then fails too
    interval: 1m
    input_series:
      - {series: 'waggle_outbox_healthy{instance="a"}', values: 0x20}
      - {series: 'waggle_outbox_healthy{instance="b"}', values: 1x9 0x10}
    alert_rule_test:
      - {alertname: WaggleOutboxUnhealthy, eval_time: 9m, exp_alerts: []}
      - alertname: WaggleOutboxUnhealthy
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: No outbox command can work. Its /healthz has the cause.

  - name: a short lag passes, and a growing one does not
    interval: 1m
    input_series:
      - {series: 'waggle_outbox_lag_seconds', values: 0 90 90 0x6 0+60x10}
    alert_rule_test:
      - {alertname: WaggleOutboxLagging, eval_time: 7m, exp_alerts: []}
      - alertname: WaggleOutboxLagging
        eval_time: 19m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations:
              summary: Rows wait in the outbox for more than a minute. The command's log names the accounts.

  - name: a row is refused
    interval: 1m
    input_series:
      - {series: 'waggle_outbox_refused_rows', values: 0x4 2x5}
    alert_rule_test:
      - {alertname: WaggleOutboxRowsRefused, eval_time: 4m, exp_alerts: []}
      - alertname: WaggleOutboxRowsRefused
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations:
              summary: The outbox has rows that are wrong in themselves. Their column reason says why.
