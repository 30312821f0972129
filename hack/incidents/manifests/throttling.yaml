# It always wants more CPU than its limit, and stays ready.
apiVersion: apps/v1
kind: Deployment
metadata: {name: thumbnails, labels: {app: thumbnails}}
spec:
  selector: {matchLabels: {app: thumbnails}}
  template:
    metadata: {labels: {app: thumbnails}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: busybox
          imagePullPolicy: IfNotPresent
          command: [sh, -c, 'while :; do :; done']
          resources: {limits: {cpu: 30m}}
