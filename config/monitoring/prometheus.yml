# Merge this into your Prometheus config, and put alerts.yml and a copy of the gateway's token beside it.
rule_files:
  - alerts.yml

scrape_configs:
  - job_name: holdfast
    scrape_interval: 15s
    metrics_path: /api/diagnostics/prometheus
    authorization:
      credentials_file: holdfast-token
    static_configs:
      - targets: ["127.0.0.1:18789"]
