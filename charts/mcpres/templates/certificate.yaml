{{- if .Values.tls.certManager.enabled }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "mcpres.metadata" (list . "") | nindent 2 }}
spec:
  secretName: {{ include "mcpres.tlsSecretName" . | quote }}
  dnsNames:
    # The name by which replicas and the CLI verify a replica.
    - {{ include "mcpres.fullname" . }}.{{ .Release.Namespace }}.svc
    {{- range .Values.tls.certManager.extraDNSNames }}
    - {{ quote . }}
    {{- end }}
  privateKey:
    algorithm: ECDSA
    rotationPolicy: Always
  issuerRef:
    {{- toYaml .Values.tls.certManager.issuerRef | nindent 4 }}
{{- end }}
