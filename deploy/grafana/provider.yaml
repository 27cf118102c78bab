apiVersion: 1
providers:
  - {name: Pith, type: file, options: {path: /var/lib/grafana/dashboards}}
