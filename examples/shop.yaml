# An application whose Job asks for more than its quota leaves.
apiVersion: v1
kind: ResourceQuota
metadata: {name: shop, namespace: shop}
spec:
  hard: {requests.cpu: "10"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 3
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: registry.example/web:1
          resources:
            requests: {cpu: 1, memory: 2Gi}
---
apiVersion: batch/v1
kind: Job
metadata: {name: index, namespace: shop}
spec:
  parallelism: 4
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: index
          image: registry.example/index:1
          resources:
            requests: {cpu: 2, memory: 8Gi}
