{{- define "labels" -}}
{helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}, app.kubernetes.io/version: {{ .Chart.Version | quote }} }
{{- end }}
{{- range $i := until 9 }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: part-{{ $i }}
  labels: {{ include "labels" $ }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  labels: {{ include "labels" . }}
data:
  POOL_SIZE: {{ .Values.pool | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {{ include "labels" . }}
spec:
  replicas: 1
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web, helm.sh/chart: shop-{{ .Chart.Version }} }
    spec:
      containers:
        - name: main
          image: shop:{{ .Chart.Version }}
          envFrom:
            - configMapRef: {name: settings}
{{- if .Values.migrate }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  labels: {{ include "labels" . }}
  annotations:
    helm.sh/hook: pre-upgrade
    helm.sh/hook-delete-policy: hook-failed
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: shop:{{ .Chart.Version }}
          envFrom:
            - secretRef: {name: db}
{{- end }}
