# Turns on every optional part of the chart.
image: {repository: registry.example.com/mcpres, tag: "1.2"}
imagePullSecrets: [{name: pull}]
clusterName: prod
namespaces: [shop, "123"]
selfService: true
autoExpose: {namespaceSelector: "tier in (app,web),!legacy"}
sharedURINamespaces: []
volumes:
  - {name: docs, namespaces: [shop], configMap: {name: shop-docs}}
  - {name: docs, namespaces: ["123"], persistentVolumeClaim: {claimName: docs}, subPath: public}
  - {name: logos, namespaces: ["*"], configMap: {name: logos}}
egress:
  - {namespaces: [shop, "123"], destinations: ["*.shop.svc", "fd00::/8"]}
clusterScoped:
  - {namespaces: [shop], resources: ["*"]}
  - {namespaces: ["*"], resources: [nodes, clusterissuers.cert-manager.io]}
client: {users: ["oidc:dev"], groups: ["oidc:devs"]}
login: {users: ["oidc:ada"], groups: ["oidc:teams"]}
rbac: {extraRules: [{apiGroups: [cert-manager.io], resources: [certificates]}]}
auth:
  oidc:
    issuerURL: https://login.example.com
    audience: mcpres
    usernamePrefix: "oidc:"
    groupsClaim: groups
    groupsPrefix: "oidc:"
    scopes: [openid, groups]
    caConfigMap: login-ca
publicURL: https://mcp.example.com/mcp
allowedOrigins: [https://chat.example.com]
allowedHosts: [mcp.example.com]
tls:
  enabled: true
  certManager: {enabled: true, issuerRef: {name: internal}, extraDNSNames: [mcp.example.com]}
limits: {subscriptions: 2000000}
resources: {limits: {memory: 1.5Gi}}
extraEnv: [{name: GOGC, value: "200"}]
tolerations: [{operator: Exists}]
priorityClassName: system-cluster-critical
podLabels: {team: platform}
podAnnotations: {team: platform}
commonLabels: {owner: platform}
serviceAccount: {annotations: {team: platform}}
service: {annotations: {team: platform}}
networkPolicy:
  enabled: true
  mcpFrom: [{namespaceSelector: {}}]
  metricsFrom: [{namespaceSelector: {matchLabels: {team: monitoring}}}]
ingress: {enabled: true, className: edge, host: mcp.example.com, tlsSecretName: edge-tls}
httpRoute: {enabled: true, parentRefs: [{name: edge}], hostnames: [mcp.example.com]}
metrics:
  serviceMonitor: {enabled: true, labels: {release: prometheus}}
  prometheusRule: {enabled: true, labels: {release: prometheus}}
  dashboard: {enabled: true}
prometheus:
  url: https://mimir.example.com/prometheus
  credentialsSecret: mimir
  caConfigMap: mimir-ca
  headers: {X-Scope-OrgID: prod}
  labels: {cluster: prod}
