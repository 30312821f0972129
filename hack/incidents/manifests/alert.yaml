# Only the rule in alerts.yaml knows that this is a problem. The alert gets the password in a label.
apiVersion: apps/v1
kind: Deployment
metadata: {name: backup, labels: {app: backup}}
spec:
  selector: {matchLabels: {app: backup}}
  template:
    metadata: {labels: {app: backup, prometheus.io/scrape: "true"}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: busybox
          imagePullPolicy: IfNotPresent
          command:
            - sh
            - -c
            - |
              echo "backup_last_success_timestamp_seconds{database=\"orders?auth=$DB_PASSWORD\"} 1700000000" > /tmp/metrics
              exec httpd -f -p 8080 -h /tmp
          envFrom: [{secretRef: {name: orders-db}}]
