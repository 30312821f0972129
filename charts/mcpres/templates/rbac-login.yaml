{{- if include "mcpres.logins" . }}
{{- $name := include "mcpres.fullname" . }}
# What a person needs to read under their own name. Neither role grants access to any content.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "mcpres.metadata" (list . "-login") | nindent 2 }}
rules:
  {{- include "mcpres.reachRules" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "mcpres.metadata" (list . "-login") | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}-login
{{ include "mcpres.people" .Values.login }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "mcpres.clusterMetadata" (list . "-login") | nindent 2 }}
rules:
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "mcpres.clusterMetadata" (list . "-login") | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}-login
{{ include "mcpres.people" .Values.login }}
{{- end }}
