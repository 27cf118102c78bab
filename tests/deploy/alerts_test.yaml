# For `promtool test rules`: no alert fires on a healthy server, and each fires on its own fault.
rule_files: [../../deploy/prometheus/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: healthy
    interval: 1m
    input_series:
      - {series: 'up{job="pith", instance="a"}', values: 1x70}
      - {series: 'pith_calls_total{code="OK"}', values: 0+1000x70}
      - {series: 'pith_calls_total{code="INTERNAL"}', values: 0+1x70}
      - {series: 'pith_calls_total{code="INVALID_ARGUMENT"}', values: 0+500x70}
      - {series: 'pith_calls_total{code="RESOURCE_EXHAUSTED"}', values: 0+10x70}
      - {series: 'pith_call_queue_seconds_bucket{le="1"}', values: 0+99x70}
      - {series: 'pith_call_queue_seconds_bucket{le="+Inf"}', values: 0+100x70}
      - {series: 'pith_model_call_duration_seconds_bucket{model="m", method="Why", le="1"}', values: 0+99x70}
      - {series: 'pith_model_call_duration_seconds_bucket{model="m", method="Why", le="+Inf"}', values: 0+100x70}
      - {series: 'pith_model_call_duration_seconds_bucket{model="m", method="Explain", le="10"}', values: 0+90x70}
      - {series: 'pith_model_call_duration_seconds_bucket{model="m", method="Explain", le="+Inf"}', values: 0+100x70}
      - {series: 'pith_http_refused_connections_total{instance="a"}', values: 2x70}
      - {series: 'pith_batch_splits_total{instance="a"}', values: 3x70}
      - {series: 'pith_follow_failures_total{instance="a"}', values: 1x70}
      - {series: 'pith_model_info{instance="a", model="m", version="2"}', values: 1x70}
      - {series: 'pith_model_info{instance="b", model="m", version="2"}', values: 1x70}
      - {series: 'pith_jobs{instance="a", state="running"}', values: 1x70}
      - {series: 'pith_jobs{instance="a", state="failed"}', values: 2x70}
      - {series: 'pith_train_steps_total{instance="a"}', values: 0+5x70}
    promql_expr_test:
      - {expr: "count_over_time(ALERTS[70m])", eval_time: 70m, exp_samples: []}

  - name: faulty
    interval: 1m
    input_series:
      - {series: 'up{job="pith", instance="a"}', values: 0x70}
      - {series: 'pith_calls_total{code="OK"}', values: 0+100x70}
      - {series: 'pith_calls_total{code="INTERNAL"}', values: 0+2x70}
      - {series: 'pith_calls_total{code="RESOURCE_EXHAUSTED"}', values: 0+10x70}
      - {series: 'pith_call_queue_seconds_bucket{le="10"}', values: 0+90x70}
      - {series: 'pith_call_queue_seconds_bucket{le="+Inf"}', values: 0+100x70}
      - {series: 'pith_model_call_duration_seconds_bucket{model="m", method="Why", le="5"}', values: 0+90x70}
      - {series: 'pith_model_call_duration_seconds_bucket{model="m", method="Why", le="+Inf"}', values: 0+100x70}
      - {series: 'pith_http_refused_connections_total{instance="a"}', values: 0+1x70}
      - {series: 'pith_batch_splits_total{instance="a"}', values: 0+1x70}
      - {series: 'pith_follow_failures_total{instance="a"}', values: 0+2x70}
      - {series: 'pith_model_info{instance="a", model="m", version="1"}', values: 1x70}
      - {series: 'pith_model_info{instance="b", model="m", version="2"}', values: 1x70}
      - {series: 'pith_jobs{instance="a", state="running"}', values: 1x70}
      - {series: 'pith_jobs{instance="a", state="failed"}', values: 0x60 1x10}
      - {series: 'pith_train_steps_total{instance="a"}', values: 5x70}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="PithDown"}', value: 1}
          - {labels: '{alertname="PithAllDown"}', value: 1}
          - {labels: '{alertname="PithFailingCalls"}', value: 1}
          - {labels: '{alertname="PithRefusingCalls"}', value: 1}
          - {labels: '{alertname="PithLongQueues"}', value: 1}
          - {labels: '{alertname="PithSlowWhy"}', value: 1}
          - {labels: '{alertname="PithRefusingConnections"}', value: 1}
          - {labels: '{alertname="PithShortOfMemory"}', value: 1}
          - {labels: '{alertname="PithCannotFollow"}', value: 1}
          - {labels: '{alertname="PithVersionsDiffer"}', value: 1}
          - {labels: '{alertname="PithJobStalled"}', value: 1}
          - {labels: '{alertname="PithJobFailed"}', value: 1}
