apiVersion: v1
kind: Service
metadata:
  {{- include "mcpres.metadata" (list . "") | nindent 2 }}
  # The CLI learns from these how to connect.
  annotations:
    mcpres.dev/audience: {{ quote .Values.auth.audience }}
    {{- if .Values.client.enabled }}
    mcpres.dev/client-service-account: {{ include "mcpres.fullname" . }}-client
    {{- end }}
    {{- if include "mcpres.logins" . }}
    mcpres.dev/logins: "true"
    {{- end }}
    {{- if .Values.selfService }}
    mcpres.dev/self-service: "true"
    {{- end }}
    {{- if .Values.tls.enabled }}
    mcpres.dev/ca-configmap: {{ include "mcpres.fullname" . }}-ca
    {{- end }}
    {{- with .Values.service.annotations }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "mcpres.selectorLabels" . | nindent 4 }}
  ports:
    - name: mcp
      port: {{ .Values.service.port }}
      targetPort: mcp
      appProtocol: {{ ternary "https" "http" .Values.tls.enabled }}
{{- if .Values.metrics.enabled }}
---
# A Service of its own, so that a load balancer for MCP does not publish the metrics.
apiVersion: v1
kind: Service
metadata:
  {{- include "mcpres.metadata" (list . "-metrics") | nindent 2 }}
    app.kubernetes.io/component: metrics
spec:
  selector:
    {{- include "mcpres.selectorLabels" . | nindent 4 }}
  ports:
    - name: metrics
      port: 8082
      targetPort: metrics
{{- end }}
