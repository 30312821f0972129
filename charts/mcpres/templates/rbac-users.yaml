# Lets a caller see and read McpResources over MCP. A namespace's admin must hold
# this permission to grant it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "mcpres.clusterMetadata" (list . "-reader") | nindent 2 }}
    {{- if .Values.rbac.aggregate }}
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    {{- end }}
rules:
  - apiGroups: [mcpres.dev]
    resources: [mcpresources/content]
    verbs: [get]
---
# No permission on status: by backdating status.claimedAt, an author could take over another's URI.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "mcpres.clusterMetadata" (list . "-edit") | nindent 2 }}
    {{- if .Values.rbac.aggregate }}
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    {{- end }}
rules:
  - apiGroups: [mcpres.dev]
    resources: [mcpresources]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "mcpres.clusterMetadata" (list . "-view") | nindent 2 }}
    {{- if .Values.rbac.aggregate }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    {{- end }}
rules:
  - apiGroups: [mcpres.dev]
    resources: [mcpresources]
    verbs: [get, list, watch]
