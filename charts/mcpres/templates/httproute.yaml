{{- if .Values.httpRoute.enabled }}
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  {{- include "mcpres.metadata" (list . "") | nindent 2 }}
  {{- with .Values.httpRoute.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  parentRefs:
    {{- toYaml .Values.httpRoute.parentRefs | nindent 4 }}
  {{- with .Values.httpRoute.hostnames }}
  hostnames:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  rules:
    # Not /, because /internal is for replicas.
    - matches:
        - path: {type: PathPrefix, value: /mcp}
        {{- if .Values.auth.oidc.issuerURL }}
        - path: {type: PathPrefix, value: /.well-known/oauth-protected-resource}
        {{- end }}
      # A subscription is one long request.
      timeouts:
        request: 0s
      backendRefs:
        - name: {{ include "mcpres.fullname" . }}
          port: {{ .Values.service.port }}
{{- end }}
