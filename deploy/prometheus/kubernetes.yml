# For a Prometheus in the cluster, whose account may list and watch the pods of the namespace.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: gale
    kubernetes_sd_configs:
      - role: pod
        namespaces: {names: [gale]}
        selectors:
          - {role: pod, label: "app.kubernetes.io/name=gale,app.kubernetes.io/component=worker"}
    relabel_configs:
      # Also pods that are not ready: their metrics say why.
      - {source_labels: [__meta_kubernetes_pod_phase, __meta_kubernetes_pod_container_port_name], regex: Running;metrics, action: keep}
      - {source_labels: [__meta_kubernetes_pod_name], target_label: instance}
