# A pod of high priority, for which no node of cluster.yaml has room.
apiVersion: v1
kind: Pod
metadata: {name: urgent, namespace: shop}
spec:
  priorityClassName: urgent
  containers:
    - name: urgent
      image: registry.example/urgent:1
      resources:
        requests: {cpu: 3}
