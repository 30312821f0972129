# Nothing is wrong here. This cache fills as fast as that of memory-leak.yaml at first, and levels off at 30Mi.
apiVersion: apps/v1
kind: Deployment
metadata: {name: recommender, labels: {app: recommender}}
spec:
  selector: {matchLabels: {app: recommender}}
  template:
    metadata: {labels: {app: recommender, prometheus.io/scrape: "true"}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: shop
          imagePullPolicy: IfNotPresent
          command: [shop]
          resources: {requests: {memory: 16Mi}, limits: {memory: 64Mi}}
          envFrom: [{secretRef: {name: orders-db}}]
          env:
            - {name: LOG_FORMAT, value: uvicorn}
            - {name: VISIT_EVERY, value: 1s}
            - {name: ITEMS, value: "1920"}
---
# It uses all the CPU that it may for its first three minutes, as a JVM does, and then none.
apiVersion: apps/v1
kind: Deployment
metadata: {name: indexer, labels: {app: indexer}}
spec:
  selector: {matchLabels: {app: indexer}}
  template:
    metadata: {labels: {app: indexer}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: busybox
          imagePullPolicy: IfNotPresent
          command: [sh, -c, 'timeout 180 sh -c "while :; do :; done"; sleep 86400']
          resources: {limits: {cpu: 30m}}
