# A pod that mounts the database's claim.
apiVersion: v1
kind: Pod
metadata: {name: backup, namespace: shop}
spec:
  containers:
    - name: backup
      image: registry.example/backup:1
      resources:
        requests: {cpu: 1}
  volumes:
    - name: data
      persistentVolumeClaim: {claimName: data-db-0}
