apiVersion: apps/v1
kind: Deployment
metadata:
  name: trainer
spec:
  replicas: 2
  selector:
    matchLabels: {app: trainer}
  template:
    metadata:
      labels: {app: trainer}
    spec:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists}
      initContainers:
        - name: proxy
          image: registry.example/proxy:1
          restartPolicy: Always
          resources:
            requests: {cpu: 100m, memory: 128Mi}
        - name: download
          image: registry.example/download:1
          resources:
            requests: {cpu: 1, memory: 24Gi}
      containers:
        - name: train
          image: registry.example/train:1
          resources:
            requests: {cpu: 7.5, memory: 16Gi}
            limits: {nvidia.com/gpu: 4}
