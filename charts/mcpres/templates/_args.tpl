{{/*
The arguments of `mcpres serve`. The release's namespace is left to the pod to
fill in, so that a kustomization can move the rendered manifests.
*/}}
{{- define "mcpres.args" -}}
{{- $name := include "mcpres.fullname" . -}}
- serve
- --namespaces={{ .Values.namespaces | join "," | default "$(POD_NAMESPACE)" }}
- --shared-uri-namespaces={{ join "," .Values.sharedURINamespaces }}
{{- if .Values.selfService }}
- --self-service-account=$(POD_NAMESPACE)/{{ include "mcpres.serviceAccountName" . }}
- --self-service-roles={{ $name }}-sources,{{ $name }}-usage{{ if .Values.rbac.extraRules }},{{ $name }}-extra{{ end }}
{{- end }}
- --mcp-bind-address=:8080
- --health-probe-bind-address=:8081
{{- if .Values.metrics.enabled }}
- --metrics-bind-address=:8082
{{- end }}
- --leader-elect
- --leader-election-id={{ $name }}
- --leader-election-namespace=$(POD_NAMESPACE)
- --replica-name=$(POD_NAME)
- --peer-service=$(POD_NAMESPACE)/{{ $name }}
- --peer-token-file=/var/run/mcpres/peer/token
- --shutdown-delay=5s
- --auth={{ .Values.auth.mode }}
- {{ printf "--audience=%s" .Values.auth.audience | quote }}
{{- if include "mcpres.logins" . }}
- --kubeconfig-logins
{{- end }}
- --rate-limit={{ int64 .Values.limits.rate }}
- --max-connections={{ int64 .Values.limits.connections }}
- --max-requests={{ int64 .Values.limits.requests }}
- --max-sessions={{ int64 .Values.limits.sessions }}
- --max-streams={{ int64 .Values.limits.streams }}
- --max-subscriptions={{ int64 .Values.limits.subscriptions }}
{{- with .Values.limits.queries }}
- --max-queries={{ int64 . }}
{{- end }}
- --cache-size={{ .Values.cacheSize }}
- --stream-keep-alive={{ .Values.streamKeepAlive }}
- --log-level={{ .Values.logLevel }}
{{- if .Values.tls.enabled }}
- --tls-cert-file=/var/run/mcpres/tls/tls.crt
- --tls-key-file=/var/run/mcpres/tls/tls.key
- --publish-ca=$(POD_NAMESPACE)/{{ $name }}-ca
{{- with .Values.tls.caKey }}
- --tls-ca-file=/var/run/mcpres/tls/{{ . }}
{{- end }}
{{- end }}
{{- $optional := dict "auto-expose-selector" (.Values.autoExpose).namespaceSelector "cluster-name" .Values.clusterName "public-url" .Values.publicURL "allowed-origins" (join "," .Values.allowedOrigins) "allowed-hosts" (join "," .Values.allowedHosts) }}
{{- with .Values.auth.oidc }}
{{- if .issuerURL }}
{{- $optional = merge $optional (dict
  "oidc-issuer-url" .issuerURL
  "oidc-audience" .audience
  "oidc-username-claim" .usernameClaim
  "oidc-username-prefix" .usernamePrefix
  "oidc-groups-claim" .groupsClaim
  "oidc-groups-prefix" .groupsPrefix
  "oidc-scopes" (join "," .scopes)
  "oidc-ca-file" (and .caConfigMap "/var/run/mcpres/oidc/ca.crt")) }}
{{- end }}
{{- end }}
{{- if (.Values.prometheus).url }}
{{- with .Values.prometheus }}
{{- $optional = merge $optional (dict
  "prometheus-url" .url
  "prometheus-namespace-label" .namespaceLabel
  "prometheus-username" .username
  "prometheus-password-file" (and .username "/var/run/mcpres/prometheus/password")
  "prometheus-token-file" (and (not .username) .credentialsSecret "/var/run/mcpres/prometheus/token")
  "prometheus-ca-file" (and .caConfigMap "/var/run/mcpres/prometheus-ca/ca.crt")) }}
{{- range $name, $value := .headers }}
- {{ printf "--prometheus-header=%s=%s" $name $value | quote }}
{{- end }}
{{- range $name, $value := .labels }}
- {{ printf "--prometheus-label=%s=%s" $name $value | quote }}
{{- end }}
{{- end }}
{{- end }}
{{- range $flag, $value := $optional }}
{{- if $value }}
- {{ printf "--%s=%s" $flag $value | quote }}
{{- end }}
{{- end }}
{{- range $index, $volume := .Values.volumes }}
{{- range .namespaces }}
- --volume={{ . }}/{{ $volume.name }}=/volumes/{{ $index }}
{{- end }}
{{- end }}
{{- range $grant := .Values.egress }}
{{- range $namespace := .namespaces }}
{{- range $grant.destinations }}
- {{ printf "--egress=%s=%s" $namespace . | quote }}
{{- end }}
{{- end }}
{{- end }}
{{- range $grant := .Values.clusterScoped }}
{{- range $namespace := .namespaces }}
{{- range $grant.resources }}
- {{ printf "--cluster-scoped=%s=%s" $namespace . | quote }}
{{- end }}
{{- end }}
{{- end }}
{{- range .Values.extraArgs }}
- {{ quote . }}
{{- end }}
{{- end -}}
