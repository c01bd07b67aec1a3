# For a fixed list of workers; these are the compose file's. Give each fleet a job of its own.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: gale
    static_configs:
      - targets: ["worker-a:9464", "worker-b:9464", "worker-c:9464"]
