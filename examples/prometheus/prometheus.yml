# Scrapes `dicemill metrics` on this machine: prometheus --config.file=prometheus.yml
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: dicemill
    static_configs:
      - targets: ["127.0.0.1:7443"]
