apiVersion: v1
kind: ConfigMap
metadata: {name: orders}
data: {POOL_SIZE: {{ quote .Values.poolSize }}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders
  labels: {app: orders, helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: orders}}
  template:
    metadata:
      labels: {app: orders}
      annotations: {checksum/config: {{ toString .Values.poolSize | sha256sum | quote }}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: {{ quote .Values.image }}
          imagePullPolicy: IfNotPresent
          envFrom: [{configMapRef: {name: orders}}, {secretRef: {name: orders-db}}]
          command: [sh, -c, 'echo "INFO connecting with $DB_PASSWORD"; [ $POOL_SIZE -gt 0 ] && exec sleep 86400; echo "FATAL the pool needs $((0 + 1)) connection or more"; exit 2']
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations:
    helm.sh/hook: pre-upgrade
    helm.sh/hook-delete-policy: hook-succeeded,hook-failed
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: {{ quote .Values.image }}
          imagePullPolicy: IfNotPresent
          envFrom: [{secretRef: {name: orders-db}}]
          command: [sh, -c, 'echo "INFO migrating as writer/$DB_PASSWORD"; [ {{ .Values.schema }} = 1 ] && exit; echo "ERROR: column total_$((1 + 1)) already exists"; exit 1']
