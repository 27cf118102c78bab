global: {scrape_interval: 15s, evaluation_interval: 15s}
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: pith
    static_configs: [{targets: ["pith:9464"]}]
