{{/* Refuses combinations of values that the schema cannot explain well. */}}
{{- define "mcpres.checks" -}}
{{- $values := .Values -}}
{{- $oidc := $values.auth.oidc -}}
{{- $served := include "mcpres.namespaces" . | splitList "," -}}
{{- if and (has "*" $served) (gt (len $served) 1) -}}
  {{- fail `namespaces: give either "*" or names, not both` -}}
{{- end -}}
{{- if and $values.selfService (has "*" $served) -}}
  {{- fail `selfService: with namespaces ["*"], every namespace is served without opting in` -}}
{{- end -}}
{{- if and (include "mcpres.logins" .) (eq $values.auth.mode "none") -}}
  {{- fail "login.users and login.groups need auth.mode kubernetes" -}}
{{- end -}}
{{- range $key := list "volumes" "egress" "clusterScoped" -}}
  {{- range $grant := get $values $key | default list -}}
    {{- range $grant.namespaces -}}
      {{- if not (or $values.selfService (eq . "*") (has "*" $served) (has . $served)) -}}
        {{- fail (printf "%s: namespace %q is not served; add it to namespaces" $key .) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- if and $oidc.issuerURL (not (and $oidc.audience $oidc.usernamePrefix $values.publicURL)) -}}
  {{- fail "auth.oidc.issuerURL needs auth.oidc.audience, auth.oidc.usernamePrefix and publicURL" -}}
{{- end -}}
{{- if and $oidc.groupsClaim (not $oidc.groupsPrefix) -}}
  {{- fail "auth.oidc.groupsClaim needs auth.oidc.groupsPrefix" -}}
{{- end -}}
{{- if and $values.tls.certManager.enabled (not (and $values.tls.enabled $values.tls.certManager.issuerRef.name)) -}}
  {{- fail "tls.certManager.enabled needs tls.enabled and tls.certManager.issuerRef.name" -}}
{{- end -}}
{{- if and ($values.prometheus).username (not $values.prometheus.credentialsSecret) -}}
  {{- fail "prometheus.username needs prometheus.credentialsSecret" -}}
{{- end -}}
{{- if and $values.ingress.enabled (not $values.ingress.host) -}}
  {{- fail "ingress.enabled needs ingress.host" -}}
{{- end -}}
{{- if and $values.httpRoute.enabled (not $values.httpRoute.parentRefs) -}}
  {{- fail "httpRoute.enabled needs httpRoute.parentRefs" -}}
{{- end -}}
{{- range list "serviceMonitor" "prometheusRule" "dashboard" -}}
  {{- if and (get $values.metrics .).enabled (not $values.metrics.enabled) -}}
    {{- fail (printf "metrics.%s.enabled needs metrics.enabled" .) -}}
  {{- end -}}
{{- end -}}
{{- if not (or $values.serviceAccount.create $values.serviceAccount.name) -}}
  {{- fail "serviceAccount.create=false needs serviceAccount.name" -}}
{{- end -}}
{{- end -}}
