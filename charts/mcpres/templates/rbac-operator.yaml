{{- $name := include "mcpres.fullname" . }}
{{- $account := include "mcpres.serviceAccountName" . }}
{{- $permissions := .Files.Get "files/permissions.yaml" | fromYaml }}
{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $account }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "mcpres.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
---
# The operator's cluster-wide permissions. None of them reads a source.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "mcpres.clusterMetadata" (list . "-operator") | nindent 2 }}
rules:
  - apiGroups: [mcpres.dev]
    resources: [mcpresources]
    verbs: [list, watch]
  - apiGroups: [mcpres.dev]
    resources: [mcpresources/status]
    verbs: [patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  # To learn which McpResources are granted by name, so that a list needs no review for each.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    verbs: [list, watch]
  {{- if .Values.selfService }}
  # To learn which namespaces have opted in.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    resourceNames: [{{ $name }}-sources]
    verbs: [list, watch]
  {{- end }}
  {{- if (.Values.autoExpose).namespaceSelector }}
  # For autoExpose. It can never change an McpResource, and an admission policy confines it to its own.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
  - apiGroups: [mcpres.dev]
    resources: [mcpresources]
    verbs: [create, delete]
  {{- end }}
  {{- if include "mcpres.logins" . }}
  # To verify logins, and to deny those that have expired. It cannot approve or deny other signers' requests.
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests]
    verbs: [get, list, watch]
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests/approval]
    verbs: [update]
  - apiGroups: [certificates.k8s.io]
    resources: [signers]
    resourceNames: [mcpres.dev/login]
    verbs: [approve]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "mcpres.clusterMetadata" (list . "-operator") | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}-operator
subjects:
  - kind: ServiceAccount
    name: {{ $account }}
    namespace: {{ .Release.Namespace | quote }}
{{- /* The gate needs its Roles too, to learn which McpResources are granted by name. */}}
{{- $sources := $permissions.operator }}
{{- $usage := list (dict "apiGroups" (list "metrics.k8s.io") "resources" (list "pods") "verbs" (list "list")) }}
{{- $extra := .Values.rbac.extraRules | default list }}
---
# What the operator may read in the namespaces of the value `namespaces`. Only the release binds this role.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "mcpres.clusterMetadata" (list . "-served") | nindent 2 }}
rules:
  {{- include "mcpres.readRules" (concat $sources $usage $permissions.wellKnown $extra) }}
{{- include "mcpres.servedBindings" (dict "root" . "binding" "-served" "role" "-served" "account" $account) }}
{{- /*
The roles that a namespace binds to opt in. There are three, because you can bind a role only if you hold all
of its permissions, and a namespace's admin may lack those of the last two.

Those bindings outlive the release, so without selfService the roles grant nothing. They are still rendered,
because `kubectl apply` would not delete them.

Helm applies a List last. So in an upgrade, running replicas get the bindings above before these roles are emptied.
*/}}
{{- range $suffix, $rules := dict "-sources" $sources "-usage" $usage "-extra" $extra }}
---
# A namespace binds this role to opt in. It grants nothing unless selfService is on.
{{- $role := include "mcpres.optInRole" (list $ $suffix $rules) }}
{{- if $.Release.IsUpgrade }}
apiVersion: v1
kind: List
items:
  - {{ $role | indent 4 | trim }}
{{- else }}
{{ $role }}
{{- end }}
{{- end }}
{{- range $rule := .Values.selfService | not | ternary list $permissions.wellKnown }}
{{- range $rule.resources }}
---
# A namespace that has opted in binds this role to add one well-known custom resource.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "mcpres.clusterMetadata" (list $ (print "-custom-" .)) | nindent 2 }}
rules:
  {{- include "mcpres.readRules" (list (dict "apiGroups" $rule.apiGroups "resources" (list .) "verbs" $rule.verbs)) }}
{{- end }}
{{- end }}
{{- with .Values.clusterScoped }}
---
# The cluster-scoped kinds that are granted to some namespace. The operator serves them only to those namespaces.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "mcpres.clusterMetadata" (list $ "-cluster-scoped") | nindent 2 }}
rules:
  {{- $groups := dict }}
  {{- $platform := dict }}
  {{- range $grant := . }}
  {{- range .resources }}
  {{- $parts := splitn "." 2 . }}
  {{- $granted := eq . "*" | ternary $permissions.clusterScoped (dict . ($parts._1 | default (get $permissions.clusterScoped .))) }}
  {{- $groups = merge $groups $granted }}
  {{- if or (has "*" $grant.namespaces) (has "kube-system" $grant.namespaces) }}
  {{- range keys $granted }}{{ $_ := set $platform (splitn "." 2 .)._0 true }}{{ end }}
  {{- end }}
  {{- end }}
  {{- end }}
  {{- range $resource, $group := $groups }}
  - apiGroups: [{{ quote $group }}]
    resources: [{{ (splitn "." 2 $resource)._0 | quote }}]
    verbs: [get, list, watch]
  {{- end }}
  {{- if and $platform.mutatingwebhookconfigurations $platform.validatingwebhookconfigurations }}
  # For the McpResources of `mcpres expose cluster` alone, which say whether an APIService or a webhook has a backend.
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
  - apiGroups: [""]
    resources: [services]
    verbs: [get]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "mcpres.clusterMetadata" (list $ "-cluster-scoped") | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}-cluster-scoped
subjects:
  - kind: ServiceAccount
    name: {{ $account }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
---
# How replicas elect a leader, find each other and store the history of changes.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "mcpres.metadata" (list . "-replicas") | nindent 2 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ $name }}]
    verbs: [get, update]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  - apiGroups: [mcpres.dev]
    resources: [mcphistories]
    verbs: [get, list, watch, create, update, delete]
  {{- if .Values.tls.enabled }}
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ $name }}-ca]
    verbs: [patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "mcpres.metadata" (list . "-replicas") | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}-replicas
subjects:
  - kind: ServiceAccount
    name: {{ $account }}
    namespace: {{ .Release.Namespace | quote }}
