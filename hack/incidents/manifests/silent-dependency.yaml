# pricing has no log and no metrics, and the log of quotes has no durations.
apiVersion: apps/v1
kind: Deployment
metadata: {name: quotes, labels: {app: quotes}}
spec:
  selector: {matchLabels: {app: quotes}}
  template:
    metadata: {labels: {app: quotes, prometheus.io/scrape: "true"}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: shop
          imagePullPolicy: IfNotPresent
          command: [shop]
          envFrom: [{secretRef: {name: orders-db}}]
          env:
            - {name: LOG_FORMAT, value: uvicorn}
            - {name: VISIT_EVERY, value: 1s}
            - {name: PRICING_URL, value: "http://pricing"}
            - {name: TIMEOUT, value: 30s}
            - {name: STARTUP_DELAY, value: 20s}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: pricing, labels: {app: pricing}}
spec:
  selector: {matchLabels: {app: pricing}}
  template:
    metadata: {labels: {app: pricing}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: shop
          imagePullPolicy: IfNotPresent
          command: [shop]
          env:
            - {name: LOG_FORMAT, value: none}
            - {name: CACHE_SIZE, value: "5000"}
---
apiVersion: v1
kind: Service
metadata: {name: pricing}
spec: {selector: {app: pricing}, ports: [{port: 80, targetPort: 8080}]}
