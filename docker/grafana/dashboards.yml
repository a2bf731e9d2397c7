apiVersion: 1
providers:
  - {name: mt-router, type: file, options: {path: /etc/grafana/dashboards}}
