{{/* Short enough for the longest suffix to fit a Service's name. */}}
{{- define "mcpres.fullname" -}}
{{- $name := .Values.nameOverride | default .Chart.Name -}}
{{- $full := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) -}}
{{- .Values.fullnameOverride | default $full | trunc 55 | trimSuffix "-" -}}
{{- end -}}

{{/* The CLI finds the Service by this name, so no value changes it. */}}
{{- define "mcpres.selectorLabels" -}}
app.kubernetes.io/name: mcpres
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "mcpres.labels" -}}
{{ include "mcpres.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | replace "+" "_" | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | trimAll "-._" }}
{{- with .Values.commonLabels }}
{{ toYaml . }}
{{- end }}
{{- end -}}

{{/* The metadata of an object in the release's namespace. Takes the root and a suffix for the name. */}}
{{- define "mcpres.metadata" -}}
{{- $root := first . -}}
name: {{ include "mcpres.fullname" $root }}{{ last . }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "mcpres.labels" $root | nindent 2 }}
{{- end -}}

{{/* The same for an object with no namespace. */}}
{{- define "mcpres.clusterMetadata" -}}
name: {{ include "mcpres.fullname" (first .) }}{{ last . }}
labels:
  {{- include "mcpres.labels" (first .) | nindent 2 }}
{{- end -}}

{{- define "mcpres.serviceAccountName" -}}
{{- .Values.serviceAccount.name | default (include "mcpres.fullname" .) -}}
{{- end -}}

{{- define "mcpres.tlsSecretName" -}}
{{- .Values.tls.secretName | default (printf "%s-tls" (include "mcpres.fullname" .)) -}}
{{- end -}}

{{/* Not empty if people may log in with a kubeconfig. An upgrade with --reuse-values may lack the value. */}}
{{- define "mcpres.logins" -}}
{{- if or (.Values.login).users (.Values.login).groups }}true{{ end -}}
{{- end -}}

{{/* The subjects of a binding. Takes a value with users and groups. */}}
{{- define "mcpres.people" -}}
subjects:
  {{- range $kind, $subjects := dict "User" .users "Group" .groups }}
  {{- range $subjects }}
  - apiGroup: rbac.authorization.k8s.io
    kind: {{ $kind }}
    name: {{ quote . }}
  {{- end }}
  {{- end }}
{{- end -}}

{{/* The rules by which the CLI finds mcpres, forwards a port to it and verifies it. */}}
{{- define "mcpres.reachRules" -}}
- apiGroups: [""]
  resources: [services]
  verbs: [get, list]
- apiGroups: [""]
  resources: [pods]
  verbs: [list]
# get is for WebSockets, and create for SPDY.
- apiGroups: [""]
  resources: [pods/portforward]
  verbs: [get, create]
{{- if .Values.tls.enabled }}
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [{{ include "mcpres.fullname" . }}-ca]
  verbs: [get]
{{- end }}
{{- end -}}

{{/* Takes a list of RBAC rules. One with no verbs gets read access. */}}
{{- define "mcpres.readRules" -}}
{{- range . }}
  - apiGroups: {{ toJson .apiGroups }}
    resources: {{ toJson .resources }}
    verbs: {{ .verbs | default (list "get" "list" "watch") | toJson }}
{{- end }}
{{- end -}}

{{/* A role that a namespace binds to opt in. It takes the root, the end of the name, and the rules. */}}
{{- define "mcpres.optInRole" -}}
{{- $root := first . }}
{{- $rules := last . -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "mcpres.clusterMetadata" (list $root (index . 1)) | nindent 2 }}
rules:
  {{- if and $root.Values.selfService $rules }}
  {{- include "mcpres.readRules" $rules }}
  {{- else }}
  # There is no such resource. A role with no rules could be bound in advance by anyone who may create RoleBindings.
  - apiGroups: [mcpres.dev]
    resources: [disabled]
    verbs: [get]
  {{- end }}
{{- end -}}

{{/* The served namespaces, comma-separated. */}}
{{- define "mcpres.namespaces" -}}
{{- .Values.namespaces | default (list .Release.Namespace) | join "," -}}
{{- end -}}

{{/*
The namespaces, comma-separated, that the running release serves and that have since been deleted. An
upgrade could not bind a role in them. One that is new in the values is not among them, so that a typo
still fails. Without a cluster, as in `helm template`, there are none.
*/}}
{{- define "mcpres.deletedNamespaces" -}}
{{- $deleted := list -}}
{{- if .Release.IsUpgrade -}}
  {{- $running := lookup "apps/v1" "Deployment" .Release.Namespace (include "mcpres.fullname" .) -}}
  {{- range dig "spec" "template" "spec" "containers" list $running -}}
    {{- range .args -}}
      {{- if hasPrefix "--namespaces=" . -}}
        {{- range trimPrefix "--namespaces=" . | splitList "," -}}
          {{- if and (has . $.Values.namespaces) (ne . "*") -}}
            {{- if lookup "v1" "Namespace" "" . | dig "status" "phase" "" | ne "Active" -}}
              {{- $deleted = append $deleted . -}}
            {{- end -}}
          {{- end -}}
        {{- end -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- join "," $deleted -}}
{{- end -}}

{{/* Binds the ClusterRole <name><suffix> to an account of the release in each served namespace. */}}
{{- define "mcpres.servedBindings" -}}
{{- $deleted := include "mcpres.deletedNamespaces" .root | splitList "," }}
{{- range include "mcpres.namespaces" .root | splitList "," }}
{{- if not (has . $deleted) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ eq . "*" | ternary "ClusterRoleBinding" "RoleBinding" }}
metadata:
  {{- include "mcpres.clusterMetadata" (list $.root $.binding) | nindent 2 }}
  {{- if ne . "*" }}
  namespace: {{ quote . }}
  {{- end }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "mcpres.fullname" $.root }}{{ $.role }}
subjects:
  - kind: ServiceAccount
    name: {{ $.account }}
    namespace: {{ $.root.Release.Namespace | quote }}
{{- end }}
{{- end }}
{{- end -}}

{{/* 90% of a memory quantity, in bytes: the rest is for what Go's collector does not see. */}}
{{- define "mcpres.goMemoryLimit" -}}
{{- $quantity := kindIs "string" . | ternary . (int64 .) | toString -}}
{{- $units := dict "" 1 "k" 1000 "M" 1000000 "G" 1000000000 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 -}}
{{- mulf (regexFind "^[0-9.]+" $quantity) (get $units (regexFind "[A-Za-z]*$" $quantity)) 0.9 | int64 -}}
{{- end -}}
