# For `promtool test rules`. Every alert fires in one test, and none fires for a healthy worker.
rule_files: [../../helm/mt-router/files/alerts.yml]
tests:
  - name: healthy
    interval: 1m
    input_series:
      - {series: mt_router_ready, values: 1x200}
      - {series: 'mt_router_consumer_lag{partition="0",instance="a"}', values: 6000x200}
      - {series: 'mt_router_consumer_lag{partition="0",instance="b"}', values: 6000x200}
      - {series: mt_router_stalled, values: 0x200}
      - {series: mt_router_stalls_total, values: 2x200}
      - {series: 'mt_router_topic_unavailable{topic="mt.law"}', values: 0x200}
      - {series: mt_router_expired_records_total, values: 40x200}
      - {series: mt_router_aborted_transactions_total, values: 3x200}
      - {series: 'mt_router_dead_letters_total{cause="too_large"}', values: 5x200}
      - {series: 'mt_router_documents_total{reason="matched"}', values: 0+90x200}
      - {series: 'mt_router_documents_total{reason="ambiguous"}', values: 0+10x200}
      - {series: 'mt_router_js_count{language="en",domain="law"}', values: 0+100x200}
      - {series: 'mt_router_js_sum{language="en",domain="law"}', values: 0+52x200}
      - {series: 'mt_router_expected_js_total{language="en",domain="law"}', values: 0+50x200}
      - {series: 'mt_router_engine_stalled{engine="law"}', values: 0x200}
      - {series: 'mt_router_reloads_total{result="applied"}', values: 0+1x200}
      - {series: 'mt_router_bundle_info{bundle="a",instance="a"}', values: 1x200}
      - {series: 'mt_router_bundle_info{bundle="a",instance="b"}', values: 1x200}
      - {series: 'mt_router_service_ready{command="api"}', values: 1x200}
      - {series: 'mt_router_engine_down{engine="law"}', values: 0x200}
      - {series: 'mt_router_engine_request_seconds_bucket{engine="law",le="30.0"}', values: 0+95x200}
      - {series: 'mt_router_engine_request_seconds_bucket{engine="law",le="60.0"}', values: 0+100x200}
      - {series: 'mt_router_engine_request_seconds_bucket{engine="law",le="+Inf"}', values: 0+100x200}
      - {series: 'mt_router_results_total{engine="law",outcome="translated"}', values: 0+100x200}
      - {series: 'mt_router_results_total{engine="law",outcome="bad_answer"}', values: 0+1x200}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 3h, exp_samples: []}
  - name: everything wrong
    interval: 1m
    input_series:
      - {series: mt_router_ready, values: 0x200}
      - {series: 'mt_router_consumer_lag{partition="0"}', values: 6000x200}
      - {series: 'mt_router_consumer_lag{partition="1"}', values: 6000x200}
      - {series: mt_router_stalls_total, values: 0+1x200}
      - {series: 'mt_router_topic_unavailable{topic="mt.law"}', values: 1x200}
      - {series: mt_router_expired_records_total, values: 0+1x200}
      - {series: mt_router_aborted_transactions_total, values: 0+5x200}
      - {series: 'mt_router_dead_letters_total{cause="too_large"}', values: 0+1x200}
      - {series: 'mt_router_documents_total{reason="matched"}', values: 0+60x200}
      - {series: 'mt_router_documents_total{reason="unknown_domain"}', values: 0+40x200}
      - {series: 'mt_router_js_count{language="en",domain="law"}', values: 0+100x200}
      - {series: 'mt_router_js_sum{language="en",domain="law"}', values: 0+60x200}
      - {series: 'mt_router_expected_js_total{language="en",domain="law"}', values: 0+50x200}
      - {series: 'mt_router_engine_stalled{engine="law"}', values: 1x200}
      - {series: 'mt_router_reloads_total{result="refused"}', values: 0+1x200}
      - {series: 'mt_router_bundle_info{bundle="a"}', values: 1x200}
      - {series: 'mt_router_bundle_info{bundle="b"}', values: 1x200}
      - {series: 'mt_router_service_ready{command="api"}', values: 0x200}
      - {series: 'mt_router_engine_down{engine="law"}', values: 1x200}
      - {series: 'mt_router_engine_request_seconds_bucket{engine="law",le="30.0"}', values: 0+80x200}
      - {series: 'mt_router_engine_request_seconds_bucket{engine="law",le="60.0"}', values: 0+100x200}
      - {series: 'mt_router_engine_request_seconds_bucket{engine="law",le="+Inf"}', values: 0+100x200}
      - {series: 'mt_router_results_total{engine="law",outcome="translated"}', values: 0+100x200}
      - {series: 'mt_router_results_total{engine="law",outcome="bad_answer"}', values: 0+3x200}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 3h
        exp_samples:
          - {labels: '{alertname="MtRouterDown"}', value: 1}
          - {labels: '{alertname="MtRouterLagging"}', value: 1}
          - {labels: '{alertname="MtRouterStalled"}', value: 1}
          - {labels: '{alertname="MtRouterTopicUnavailable"}', value: 1}
          - {labels: '{alertname="MtRouterInputExpired"}', value: 1}
          - {labels: '{alertname="MtRouterAborting"}', value: 1}
          - {labels: '{alertname="MtRouterDeadLetters"}', value: 1}
          - {labels: '{alertname="MtRouterFallingBack"}', value: 1}
          - {labels: '{alertname="MtRouterDrift"}', value: 1}
          - {labels: '{alertname="MtRouterEngineStalled"}', value: 1}
          - {labels: '{alertname="MtRouterReloadRefused"}', value: 1}
          - {labels: '{alertname="MtRouterBundlesDiffer"}', value: 1}
          - {labels: '{alertname="MtRouterServiceDown"}', value: 1}
          - {labels: '{alertname="MtRouterEngineDown"}', value: 1}
          - {labels: '{alertname="MtRouterEngineSlow"}', value: 1}
          - {labels: '{alertname="MtRouterResultsFailing"}', value: 1}
  - name: input expired before one worker's first scrape, and while another ran
    interval: 1m
    input_series:
      - {series: 'mt_router_expired_records_total{instance="new"}', values: _x100 40x100}
      - {series: 'mt_router_expired_records_total{instance="old"}', values: 7x100 9x100}
    alert_rule_test:
      - alertname: MtRouterInputExpired
        eval_time: 2h
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: 42 input records expired unread., runbook: "docs/runbook.md#mtrouterinputexpired"}
  - name: a stall that lasts
    interval: 1m
    input_series:
      - {series: mt_router_stalled, values: 1x10}
    promql_expr_test:
      - expr: count(ALERTS{alertname="MtRouterStalled", alertstate="firing"})
        eval_time: 5m
        exp_samples: [{labels: "{}", value: 1}]
