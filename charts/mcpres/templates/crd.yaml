{{- /* A template, not a file in crds/, so that `helm upgrade` carries it. */ -}}
{{- if .Values.crds.enabled }}
{{- $crd := .Files.Get "files/crd.yaml" | fromYaml }}
{{- $_ := include "mcpres.labels" . | fromYaml | set $crd.metadata "labels" }}
{{- if .Values.crds.keep }}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
{{- end }}
{{ toYaml $crd }}
{{- end }}
