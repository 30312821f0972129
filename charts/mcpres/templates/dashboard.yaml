{{- if .Values.metrics.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "mcpres.metadata" (list . "-dashboard") | nindent 2 }}
    {{- with .Values.metrics.dashboard.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
data:
  mcpres.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
