# A healthy application, to which each change of incidents.yaml is made.
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data:
  POOL_SIZE: "20"
  CURRENCY: EUR
---
apiVersion: v1
kind: ConfigMap
metadata: {name: proxy}
data:
  proxy.ini: |
    [server]
    listen = 8080
    workers = 4

    [upstream]
    host = payments
    password = cobalt-Meadow-7714
    read_timeout = 45s
    retries = 3
---
apiVersion: v1
kind: ConfigMap
metadata: {name: program}
data:
  main.sh: |
    echo "INFO connecting to postgres://writer:$DB_PASSWORD@orders-db/orders"
    echo "INFO listening on :8080"
    until [ -e /tmp/crash ]; do sleep 3; done
    echo "cannot reach the database as writer/$DB_PASSWORD" >/dev/termination-log
    exit $((60 + 10))
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: checkout, labels: {app: checkout}}
spec:
  replicas: 1
  selector: {matchLabels: {app: checkout}}
  template:
    metadata: {labels: {app: checkout}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: busybox
          imagePullPolicy: IfNotPresent
          command: [sh, /app/main.sh]
          envFrom: [{secretRef: {name: orders-db}}, {configMapRef: {name: settings}}]
          volumeMounts: [{name: program, mountPath: /app}, {name: proxy, mountPath: /etc/proxy}]
          ports: [{name: http, containerPort: 8080}]
          env:
            - {name: PAYMENT_TIMEOUT, value: 30s}
            - {name: PAYMENT_API_TOKEN, value: maple-Lantern-5530}
      volumes: [{name: program, configMap: {name: program}}, {name: proxy, configMap: {name: proxy}}]
---
apiVersion: v1
kind: Service
metadata: {name: front}
spec:
  selector: {app: checkout}
  ports: [{name: http, port: 80, targetPort: 8080}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: checkout-callers}
spec:
  podSelector: {matchLabels: {app: checkout}}
  ingress:
    - from: [{podSelector: {matchLabels: {role: storefront}}}]
