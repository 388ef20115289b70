# Scrapes one Yodel on this host. Copy these two entries into your own prometheus.yml.
rule_files:
  - alerts.yml

scrape_configs:
  - job_name: yodel # YodelDown goes by this name
    scrape_interval: 15s
    static_configs:
      - targets: ["127.0.0.1:9081"]
