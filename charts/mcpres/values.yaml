# docs/configuration.md has examples, and names the flags that these values set.
# A ConfigMap, Secret or PersistentVolumeClaim that is named here must be in the release's namespace.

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
  # matches, the operator creates what `mcpres expose namespace/NAME` would. Empty means off,
  # and kubernetes.io/metadata.name matches every namespace.
  namespaceSelector: ""
# The namespaces that may declare a URI whose host is not their own name. "*" does
# not include those that opted in. Empty means none.
sharedURINamespaces: ["*"]

# Volumes that file and sqlite sources may read: a configMap, persistentVolumeClaim, nfs, csi,
# image or hostPath, written as in a pod. All replicas must be able to mount it at once.
# Pod Security "restricted" forbids nfs and hostPath.
#   - name: reports
#     namespaces: [shop]
#     persistentVolumeClaim: {claimName: reports}
#     subPath: public
volumes: []
# Destinations that http and postgres sources may reach: a host, an address, a CIDR, or
# *.suffix, which does not cover the suffix itself.
#   - namespaces: [shop]
#     destinations: [api.github.com, "*.shop.svc", 10.20.0.0/16]
egress: []
# Cluster-scoped kinds that sources may show. "*" is nodes, namespaces, storageclasses,
# ingressclasses, priorityclasses, mutatingwebhookconfigurations and validatingwebhookconfigurations.
# Name one of those, persistentvolumes, or any other as RESOURCE.GROUP.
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
  # Sent with every request, such as X-Scope-OrgID: prod. They show in the pod's
  # arguments, so they are not for credentials.
  headers: {}
  # The label that holds a series' namespace.
  namespaceLabel: namespace
  # Required of every series, such as cluster: prod, where one server holds several clusters.
  labels: {}

rbac:
  # Further kinds that object, problems and changes sources may read. No wildcards.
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
  # The audience that a ServiceAccount token must have.
  audience: mcpres
  oidc:
    # Setting it turns OIDC on, which also needs audience, usernamePrefix and publicURL.
    issuerURL: ""
    # The audience that the issuer's tokens must have.
    audience: ""
    # The claim that names the caller. With email, a token is refused if its email_verified
    # is present and not true.
    usernameClaim: sub
    # Put before that name in RBAC, such as "oidc:".
    usernamePrefix: ""
    # The claim that lists the caller's groups. It needs groupsPrefix.
    groupsClaim: ""
    groupsPrefix: ""
    # The scopes that clients are told to ask for.
    scopes: []
    # A ConfigMap whose key ca.crt verifies the issuer.
    caConfigMap: ""
# The endpoint as clients outside the cluster reach it, ending in /mcp.
publicURL: ""
# The Origin headers to accept besides loopback.
allowedOrigins: []
# With auth.mode none, the Host headers to accept besides loopback. This stops DNS rebinding.
allowedHosts: []

tls:
  enabled: false
  # A kubernetes.io/tls Secret, valid for <name>.<namespace>.svc. Empty means <name>-tls.
  secretName: ""
  # The key in it by which replicas verify each other. Empty means the system's
  # roots and the certificate itself.
  caKey: ca.crt
  # Have cert-manager fill that Secret.
  certManager:
    enabled: false
    issuerRef:
      group: cert-manager.io
      kind: Issuer
      name: ""
    extraDNSNames: []

# On each replica.
limits:
  # For all callers together. Further connections wait.
  connections: 20000
  # The rest are for each caller, which is one user name.
  # Requests a second, in bursts of twice that. 0 lifts every limit on a caller.
  rate: 100
  # Requests under way.
  requests: 200
  # Sessions of MCP versions before 2026-07-28.
  sessions: 100
  # Open streams and waits.
  streams: 100
  subscriptions: 1000
  # PromQL queries under way.
  queries: 4
# Memory for fetched objects and redacted content.
cacheSize: 64Mi
# How often a quiet stream gets a comment. Keep it under your proxies' idle timeouts.
streamKeepAlive: 15s
# debug, info or error. Audit lines are written at every level.
logLevel: info
# Added to the container.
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
  # NetworkPolicy peers that may reach each port. Replicas always reach each other,
  # and port-forwards still work.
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
  # Serve the operator's own metrics on port 8082.
  enabled: true
  # The labels of these two must match what your Prometheus selects.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  prometheusRule:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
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
