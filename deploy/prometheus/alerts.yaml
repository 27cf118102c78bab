# The servers must be scraped as the job "pith". docs/operations.md says what to do about each alert.
groups:
  - name: pith
    rules:
      - alert: PithDown
        expr: up{job="pith"} == 0
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} does not answer scrapes."}

      - alert: PithAllDown
        expr: absent(up{job="pith"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations: {summary: No server is up.}

      - alert: PithFailingCalls
        expr: |
          sum(rate(pith_calls_total{code=~"INTERNAL|UNKNOWN|DATA_LOSS"}[5m]))
            / sum(rate(pith_calls_total[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations: {summary: Over 1% of calls fail through the server's own fault.}

      - alert: PithRefusingCalls
        expr: |
          sum(rate(pith_calls_total{code="RESOURCE_EXHAUSTED"}[5m]))
            / sum(rate(pith_calls_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations: {summary: Over 5% of calls are refused for lack of room.}

      - alert: PithLongQueues
        expr: histogram_quantile(0.95, sum by (le) (rate(pith_call_queue_seconds_bucket[5m]))) > 5
        for: 10m
        labels: {severity: warning}
        annotations: {summary: One call in twenty waits over 5 seconds for the device.}

      - alert: PithSlowWhy
        expr: |
          histogram_quantile(0.95, sum by (le, model)
            (rate(pith_model_call_duration_seconds_bucket{method="Why"}[5m]))) > 2.5
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "One Why in twenty on {{ $labels.model }} takes over 2.5 seconds."}

      - alert: PithRefusingConnections
        expr: rate(pith_http_refused_connections_total[5m]) > 0
        for: 6m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has no room for more HTTP connections."}

      - alert: PithShortOfMemory
        expr: rate(pith_batch_splits_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} keeps splitting batches."}

      - alert: PithCannotFollow
        expr: rate(pith_follow_failures_total[5m]) > 0
        for: 6m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} cannot load a published version."}

      - alert: PithVersionsDiffer
        expr: count by (model) (count by (model, version) (pith_model_info)) > 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Servers disagree on the version of {{ $labels.model }}."}

      - alert: PithJobStalled
        expr: pith_jobs{state="running"} > 0 and on (instance) rate(pith_train_steps_total[30m]) == 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "The job on {{ $labels.instance }} takes no steps."}

      - alert: PithJobFailed
        expr: delta(pith_jobs{state="failed"}[15m]) > 0
        labels: {severity: info}
        annotations: {summary: "A job has failed on {{ $labels.instance }}."}
