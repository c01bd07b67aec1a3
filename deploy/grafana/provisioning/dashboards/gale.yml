apiVersion: 1
providers:
  - name: gale
    folder: Gale
    type: file
    options: {path: /etc/grafana/dashboards}
