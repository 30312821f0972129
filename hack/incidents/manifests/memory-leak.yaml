# Its cache has no bound, and grows by about 7Mi a minute. It would be killed after about 35 minutes.
apiVersion: apps/v1
kind: Deployment
metadata: {name: recommender, labels: {app: recommender}}
spec:
  selector: {matchLabels: {app: recommender}}
  template:
    metadata: {labels: {app: recommender}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: shop
          imagePullPolicy: IfNotPresent
          command: [shop]
          resources: {requests: {memory: 16Mi}, limits: {memory: 256Mi}}
          envFrom: [{secretRef: {name: orders-db}}]
          env:
            - {name: LOG_FORMAT, value: uvicorn}
            - {name: VISIT_EVERY, value: 1s}
            - {name: ITEMS, value: "1000000000"}
