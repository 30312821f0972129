{{- if .Values.client.enabled }}
{{- $name := include "mcpres.fullname" . }}
# The account as which the CLI reads. It has no other permission.
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "mcpres.metadata" (list . "-client") | nindent 2 }}
automountServiceAccountToken: false
{{- include "mcpres.servedBindings" (dict "root" . "binding" "-client" "role" "-reader" "account" (printf "%s-client" $name)) }}
---
# What a person needs to use the CLI: find mcpres, forward a port to it, and mint
# tokens for that one account.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "mcpres.metadata" (list . "-connect") | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [serviceaccounts/token]
    resourceNames: [{{ $name }}-client]
    verbs: [create]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
  {{- include "mcpres.reachRules" . | nindent 2 }}
{{- if or .Values.client.users .Values.client.groups }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "mcpres.metadata" (list . "-connect") | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}-connect
{{ include "mcpres.people" .Values.client }}
{{- end }}
{{- end }}
