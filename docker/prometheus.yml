global:
  scrape_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: mt-router
    dns_sd_configs:  # finds every replica of `docker compose up --scale worker=3`
      - {names: [worker, engines, api], type: A, port: 9464}
