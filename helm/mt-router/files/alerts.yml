# Each alert has an entry of the same name in docs/runbook.md.
# Aggregate by (namespace, job), so that deployments stay apart when this file is loaded as it is.
# The chart also confines `up` and every mt_router_* metric to its own release.
groups:
  - name: mt-router
    rules:
      - alert: MtRouterDown
        # A job whose series have vanished is remembered for a day. In the chart, `absent` covers it for good.
        expr: >-
          group by (namespace, job) (last_over_time(mt_router_ready[1d]))
          unless on (namespace, job) mt_router_ready == 1
          or on () absent(mt_router_ready)
        for: 5m
        labels: {severity: critical}
        annotations: {summary: No worker is ready., runbook: "docs/runbook.md#mtrouterdown"}
      - alert: MtRouterLagging
        expr: sum by (namespace, job) (max by (namespace, job, partition) (mt_router_consumer_lag)) > 10000
        for: 10m
        labels: {severity: warning}
        annotations: {summary: Documents are waiting to be routed., runbook: "docs/runbook.md#mtrouterlagging"}
      - alert: MtRouterStalled
        # The counter shows a stall that new clients mended between two scrapes.
        expr: >-
          max by (namespace, job) (mt_router_stalled) == 1
          or sum by (namespace, job) (increase(mt_router_stalls_total[10m])) > 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: Input has waited without progress., runbook: "docs/runbook.md#mtrouterstalled"}
      - alert: MtRouterTopicUnavailable
        expr: max by (namespace, job, topic) (mt_router_topic_unavailable) == 1
        for: 1m
        labels: {severity: critical}
        annotations: {summary: A topic takes no writes., runbook: "docs/runbook.md#mtroutertopicunavailable"}
      - alert: MtRouterInputExpired
        # A worker often counts them before its first scrape, where `increase` would see nothing.
        expr: >-
          sum by (namespace, job) (
          max_over_time(mt_router_expired_records_total[1h]) - mt_router_expired_records_total offset 1h
          or max_over_time(mt_router_expired_records_total[1h])
          ) > 0
        labels: {severity: critical}
        annotations:
          summary: '{{ $value }} input records expired unread.'
          runbook: docs/runbook.md#mtrouterinputexpired
      - alert: MtRouterAborting
        expr: sum by (namespace, job) (increase(mt_router_aborted_transactions_total[10m])) > 10
        for: 5m
        labels: {severity: warning}
        annotations: {summary: Batches keep failing., runbook: "docs/runbook.md#mtrouteraborting"}
      - alert: MtRouterDeadLetters
        expr: sum by (namespace, job, cause) (increase(mt_router_dead_letters_total[15m])) > 0
        labels: {severity: warning}
        annotations: {summary: Documents were rejected., runbook: "docs/runbook.md#mtrouterdeadletters"}
      - alert: MtRouterFallingBack
        expr: >-
          sum by (namespace, job) (rate(mt_router_documents_total{reason=~"unknown_domain|ambiguous|wrong_language"}[30m]))
          / sum by (namespace, job) (rate(mt_router_documents_total[30m])) > 0.3
        for: 30m
        labels: {severity: warning}
        annotations: {summary: Many documents fit no domain., runbook: "docs/runbook.md#mtrouterfallingback"}
      - alert: MtRouterDrift
        expr: >-
          (
          sum by (namespace, job, language, domain) (rate(mt_router_js_sum[1h]))
          - sum by (namespace, job, language, domain) (rate(mt_router_expected_js_total[1h]))
          ) / sum by (namespace, job, language, domain) (rate(mt_router_js_count[1h])) > 0.05
          and sum by (namespace, job, language, domain) (increase(mt_router_js_count[1h])) > 100
        for: 1h
        labels: {severity: warning}
        annotations: {summary: A domain's traffic has left its profile., runbook: "docs/runbook.md#mtrouterdrift"}
      - alert: MtRouterEngineStalled
        expr: max by (namespace, job, engine) (mt_router_engine_stalled) == 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: An engine is not keeping up., runbook: "docs/runbook.md#mtrouterenginestalled"}
      - alert: MtRouterReloadRefused
        expr: sum by (namespace, job) (increase(mt_router_reloads_total{result="refused"}[30m])) > 0
        labels: {severity: warning}
        annotations: {summary: A new bundle or setting was refused., runbook: "docs/runbook.md#mtrouterreloadrefused"}
      - alert: MtRouterBundlesDiffer
        expr: count by (namespace, job) (count by (namespace, job, bundle) (mt_router_bundle_info)) > 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: Workers use different bundles., runbook: "docs/runbook.md#mtrouterbundlesdiffer"}
      - alert: MtRouterServiceDown
        expr: >-
          group by (namespace, job, command) (last_over_time(mt_router_service_ready[1d]))
          unless on (namespace, job, command) mt_router_service_ready == 1
        for: 5m
        labels: {severity: critical}
        annotations: {summary: No process of this command is ready., runbook: "docs/runbook.md#mtrouterservicedown"}
      - alert: MtRouterEngineDown
        expr: max by (namespace, job, engine) (max_over_time(mt_router_engine_down[1m])) == 1
        for: 5m
        labels: {severity: critical}
        annotations: {summary: An engine translates nothing., runbook: "docs/runbook.md#mtrouterenginedown"}
      - alert: MtRouterEngineSlow
        expr: >-
          histogram_quantile(0.9, sum by (namespace, job, engine, le) (rate(mt_router_engine_request_seconds_bucket[10m])))
          > 30
        for: 10m
        labels: {severity: warning}
        annotations: {summary: An engine's requests near their time-out., runbook: "docs/runbook.md#mtrouterengineslow"}
      - alert: MtRouterResultsFailing
        expr: >-
          sum by (namespace, job, engine) (rate(mt_router_results_total{engine!="", outcome!="translated"}[15m]))
          / sum by (namespace, job, engine) (rate(mt_router_results_total[15m])) > 0.02
        for: 5m
        labels: {severity: warning}
        annotations: {summary: An engine's documents end in errors., runbook: "docs/runbook.md#mtrouterresultsfailing"}
