# docs/configuration.md describes every value.

image:
  # No image is published: `make image` builds one.
  repository: localhost/mcpres
  # Empty means the chart's appVersion.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# A name for this cluster, such as prod, which assistants are told.
clusterName: ""

# The namespaces whose McpResources are served, and in which the operator
# may read sources. Empty means the release's own; ["*"] means all.
namespaces: []
# Also serve each namespace that binds the ClusterRole <name>-sources to the operator.
selfService: false
autoExpose:
  # A label selector as kubectl takes it, such as tier=app. In each served namespace that
  # matches, the operator creates what `mcpres expose namespace/NAME` would. Empty means off.
  namespaceSelector: ""
# The namespaces that may declare a URI whose host is not their own name. "*" does
# not include those that opted in.
sharedURINamespaces: ["*"]

# Volumes that file and sqlite sources may read.
#   - name: reports
#     namespaces: [shop]
#     persistentVolumeClaim: {claimName: reports}
volumes: []
# Destinations that http and postgres sources may reach.
#   - namespaces: [shop]
#     destinations: [api.github.com, "*.shop.svc", 10.20.0.0/16]
egress: []
# Cluster-scoped kinds that sources may show. "*" is nodes, namespaces, storage,
# ingress and priority classes, and webhook configurations.
#   - namespaces: [shop]
#     resources: ["*", clusterissuers.cert-manager.io]
clusterScoped: []

# The Prometheus-compatible server that metrics sources query. Each sees only its own namespace's series.
prometheus:
  # Such as http://prometheus-operated.monitoring.svc:9090. Empty means none.
  url: ""
  # A Secret whose key token is a bearer token, or with username, whose key password is the password.
  credentialsSecret: ""
  username: ""
  # A ConfigMap whose key ca.crt verifies the server.
  caConfigMap: ""
  # Sent with every request, such as X-Scope-OrgID: prod. Not for credentials.
  headers: {}
  namespaceLabel: namespace
  # Required of every series, such as cluster: prod, where one server holds several clusters.
  labels: {}

rbac:
  # Further kinds that object, problems and changes sources may read.
  #   - apiGroups: [cert-manager.io]
  #     resources: [certificates]
  extraRules: []
  # Extend the built-in admin, edit and view roles to McpResources.
  aggregate: true

# Authors may publish only sources that they can read themselves.
admissionPolicy:
  enabled: true

# The ServiceAccount as which the CLI reads every McpResource in `namespaces`.
client:
  enabled: true
  # Who may mint its tokens, and forward a port to mcpres.
  users: []
  groups: []

# Who may use the CLI under their own name. It grants no access to any content.
login:
  users: []
  groups: []

auth:
  # kubernetes, or none to let anyone who reaches the Service read everything.
  mode: kubernetes
  audience: mcpres
  oidc:
    # Setting it turns OIDC on, which also needs audience, usernamePrefix and publicURL.
    issuerURL: ""
    audience: ""
    usernameClaim: sub
    usernamePrefix: ""
    groupsClaim: ""
    groupsPrefix: ""
    scopes: []
    # A ConfigMap whose key ca.crt verifies the issuer.
    caConfigMap: ""
# The endpoint as clients outside the cluster reach it, ending in /mcp.
publicURL: ""
allowedOrigins: []
allowedHosts: []

tls:
  enabled: false
  # A kubernetes.io/tls Secret, valid for <name>.<namespace>.svc. Empty means <name>-tls.
  secretName: ""
  # The key in it by which replicas verify each other. Empty means the system's
  # roots and the certificate itself.
  caKey: ca.crt
  certManager:
    enabled: false
    issuerRef:
      group: cert-manager.io
      kind: Issuer
      name: ""
    extraDNSNames: []

# On each replica.
limits:
  # For all callers together.
  connections: 20000
  # The rest are for each caller. A rate of 0, in requests a second, lifts them all.
  rate: 100
  requests: 200
  sessions: 100
  streams: 100
  subscriptions: 1000
  queries: 4
cacheSize: 64Mi
streamKeepAlive: 15s
logLevel: info
extraArgs: []
extraEnv: []

replicaCount: 2
# GOMEMLIMIT is set to 90% of the memory limit.
resources:
  requests:
    cpu: 50m
    memory: 128Mi
  limits:
    memory: 512Mi
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1
# Empty means a preference for different nodes and zones.
topologySpreadConstraints: []
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
priorityClassName: ""
podAnnotations: {}
podLabels: {}
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

serviceAccount:
  create: true
  name: ""
  annotations: {}

service:
  type: ClusterIP
  port: 8080
  annotations: {}

networkPolicy:
  enabled: false
  # NetworkPolicy peers that may reach each port. Replicas always reach each other.
  mcpFrom: []
  metricsFrom: []

ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecretName: ""
  annotations: {}

httpRoute:
  enabled: false
  parentRefs: []
  hostnames: []
  annotations: {}

metrics:
  enabled: true
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  prometheusRule:
    enabled: false
    labels: {}
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"

crds:
  enabled: true
  # Keep the CRDs, and so every McpResource and its history, when the release is uninstalled.
  keep: true

nameOverride: ""
fullnameOverride: ""
commonLabels: {}
