# The alerting rules of the Prometheus that `make incidents` starts.
groups:
  - name: shop
    rules:
      - alert: BackupOverdue
        expr: time() - backup_last_success_timestamp_seconds > 86400
        for: 1m
        labels: {severity: critical}
