# The application of the outages. hack/shop says what the variables do.
#
#   edge -> storefront -> cart -> sessions
#                      -> catalog, which has never been able to export its traces
#                      -> the API server, for its feature flags
apiVersion: v1
kind: ConfigMap
metadata: {name: storefront}
data: {TIMEOUT: 5s, CURRENCY: EUR}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: flags}
data: {giftWrap: "false"}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: storefront}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: flag-reader}
rules: [{apiGroups: [""], resources: [configmaps], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: storefront-reads-flags}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: flag-reader}
subjects: [{kind: ServiceAccount, name: storefront}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: sessions-clients}
spec:
  podSelector: {matchLabels: {app: sessions}}
  ingress: [{from: [{podSelector: {matchLabels: {app: cart}}}]}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: sessions, labels: {app: sessions}}
spec:
  selector: {matchLabels: {app: sessions}}
  template:
    metadata: {labels: {app: sessions}}
    spec:
      terminationGracePeriodSeconds: 3
      containers:
        - name: main
          image: shop
          imagePullPolicy: IfNotPresent
          command: [shop]
          ports: [{containerPort: 6379}]
          readinessProbe: {tcpSocket: {port: 6379}, periodSeconds: 3, timeoutSeconds: 3}
          resources: {limits: {memory: 48Mi}}
          envFrom: [{secretRef: {name: orders-db}}]
          env:
            - {name: LOG_FORMAT, value: redis}
            - {name: STARTUP_DELAY, value: 8s}
---
apiVersion: v1
kind: Service
metadata: {name: sessions}
spec: {selector: {app: sessions}, ports: [{port: 6379, targetPort: 6379}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cart, labels: {app: cart}}
spec:
  selector: {matchLabels: {app: cart}}
  template:
    metadata: {labels: {app: cart}}
    spec:
      terminationGracePeriodSeconds: 3
      containers:
        - name: main
          image: shop
          imagePullPolicy: IfNotPresent
          command: [shop]
          ports: [{containerPort: 8080}]
          readinessProbe: {httpGet: {path: /healthz, port: 8080}, periodSeconds: 3, timeoutSeconds: 3}
          envFrom: [{secretRef: {name: orders-db}}]
          env:
            - {name: LOG_FORMAT, value: logfmt}
            - {name: REDIS_ADDR, value: "sessions:6379"}
            - {name: SPOOL_DIR, value: /tmp/carts}
---
apiVersion: v1
kind: Service
metadata: {name: cart}
spec: {selector: {app: cart}, ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: catalog, labels: {app: catalog}}
spec:
  selector: {matchLabels: {app: catalog}}
  template:
    metadata: {labels: {app: catalog}}
    spec:
      terminationGracePeriodSeconds: 3
      containers:
        - name: main
          image: shop
          imagePullPolicy: IfNotPresent
          command: [shop]
          ports: [{containerPort: 8080}]
          readinessProbe: {httpGet: {path: /healthz, port: 8080}, periodSeconds: 3, timeoutSeconds: 3}
          env:
            - {name: LOG_FORMAT, value: spring}
            - {name: CACHE_SIZE, value: "5000"}
            - {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://otel-collector:4318"}
---
apiVersion: v1
kind: Service
metadata: {name: catalog}
spec: {selector: {app: catalog}, ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: storefront, labels: {app: storefront}}
spec:
  selector: {matchLabels: {app: storefront}}
  template:
    metadata: {labels: {app: storefront}}
    spec:
      terminationGracePeriodSeconds: 3
      serviceAccountName: storefront
      containers:
        - name: main
          image: shop
          imagePullPolicy: IfNotPresent
          command: [shop]
          ports: [{containerPort: 8080}]
          readinessProbe: {httpGet: {path: /healthz, port: 8080}, periodSeconds: 3, timeoutSeconds: 3}
          envFrom: [{configMapRef: {name: storefront}}, {secretRef: {name: orders-db}}]
          env:
            - {name: LOG_FORMAT, value: pino}
            - {name: CART_URL, value: "http://cart"}
            - {name: CATALOG_URL, value: "http://catalog"}
            - {name: FLAGS_CONFIGMAP, value: flags}
            - {name: PAYMENT_API_TOKEN, value: maple-Lantern-5530}
---
apiVersion: v1
kind: Service
metadata: {name: storefront}
spec: {selector: {app: storefront}, ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: edge, labels: {app: edge}}
spec:
  selector: {matchLabels: {app: edge}}
  template:
    metadata: {labels: {app: edge}}
    spec:
      terminationGracePeriodSeconds: 3
      containers:
        - name: main
          image: shop
          imagePullPolicy: IfNotPresent
          command: [shop]
          ports: [{containerPort: 8080}]
          readinessProbe: {httpGet: {path: /healthz, port: 8080}, periodSeconds: 3, timeoutSeconds: 3}
          env:
            - {name: LOG_FORMAT, value: nginx}
            - {name: UPSTREAM_URL, value: "http://storefront"}
            - {name: TIMEOUT, value: 30s}
            - {name: VISIT_EVERY, value: 1s}
---
apiVersion: v1
kind: Service
metadata: {name: edge}
spec: {selector: {app: edge}, ports: [{port: 80, targetPort: 8080}]}
