{{- include "mcpres.checks" . -}}
{{- $oidcCA := and .Values.auth.oidc.issuerURL .Values.auth.oidc.caConfigMap -}}
{{- $prometheusSecret := and (.Values.prometheus).url .Values.prometheus.credentialsSecret -}}
{{- $prometheusCA := and (.Values.prometheus).url .Values.prometheus.caConfigMap -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "mcpres.metadata" (list . "") | nindent 2 }}
spec:
  replicas: {{ .Values.replicaCount }}
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      {{- include "mcpres.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "mcpres.labels" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "mcpres.serviceAccountName" . }}
      automountServiceAccountToken: true
      enableServiceLinks: false
      # The shutdown delay, the time to drain, and a margin.
      terminationGracePeriodSeconds: 30
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      containers:
        - name: mcpres
          {{- with .Values.image }}
          image: "{{ .repository }}:{{ .tag | default $.Chart.AppVersion }}{{ with .digest }}@{{ . }}{{ end }}"
          imagePullPolicy: {{ .pullPolicy }}
          {{- end }}
          args:
            {{- include "mcpres.args" . | nindent 12 }}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            {{- with ((.Values.resources).limits).memory }}
            - name: GOMEMLIMIT
              value: {{ include "mcpres.goMemoryLimit" . | quote }}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: mcp
              containerPort: 8080
            - name: health
              containerPort: 8081
            {{- if .Values.metrics.enabled }}
            - name: metrics
              containerPort: 8082
            {{- end }}
          readinessProbe:
            httpGet:
              path: /readyz
              port: health
            periodSeconds: 2
            timeoutSeconds: 3
          livenessProbe:
            httpGet:
              path: /healthz
              port: health
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          {{- with .Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          volumeMounts:
            - name: peer-token
              mountPath: /var/run/mcpres/peer
              readOnly: true
            {{- if .Values.tls.enabled }}
            - name: tls
              mountPath: /var/run/mcpres/tls
              readOnly: true
            {{- end }}
            {{- if $oidcCA }}
            - name: oidc-ca
              mountPath: /var/run/mcpres/oidc
              readOnly: true
            {{- end }}
            {{- if $prometheusSecret }}
            - name: prometheus
              mountPath: /var/run/mcpres/prometheus
              readOnly: true
            {{- end }}
            {{- if $prometheusCA }}
            - name: prometheus-ca
              mountPath: /var/run/mcpres/prometheus-ca
              readOnly: true
            {{- end }}
            {{- /* By index, because two namespaces may know different volumes by one name. */}}
            {{- range $index, $volume := .Values.volumes }}
            - name: granted-{{ $index }}
              mountPath: /volumes/{{ $index }}
              readOnly: true
              {{- with .subPath }}
              subPath: {{ quote . }}
              {{- end }}
            {{- end }}
      volumes:
        - name: peer-token
          projected:
            sources:
              - serviceAccountToken:
                  audience: mcpres-peer
                  expirationSeconds: 3600
                  path: token
        {{- if .Values.tls.enabled }}
        - name: tls
          secret:
            secretName: {{ include "mcpres.tlsSecretName" . | quote }}
        {{- end }}
        {{- with $oidcCA }}
        - name: oidc-ca
          configMap:
            name: {{ quote . }}
        {{- end }}
        {{- with $prometheusSecret }}
        - name: prometheus
          secret:
            secretName: {{ quote . }}
        {{- end }}
        {{- with $prometheusCA }}
        - name: prometheus-ca
          configMap:
            name: {{ quote . }}
        {{- end }}
        {{- range $index, $volume := .Values.volumes }}
        - name: granted-{{ $index }}
          {{- omit $volume "name" "namespaces" "subPath" | toYaml | nindent 10 }}
        {{- end }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "mcpres.selectorLabels" $ | nindent 14 }}
        {{- end }}
        {{- end }}
      {{- range $key, $value := pick .Values "affinity" "imagePullSecrets" "nodeSelector" "priorityClassName" "tolerations" }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
