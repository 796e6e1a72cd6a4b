# Three workers, each of which claims two GPUs of at least 40Gi.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: two-gpus, namespace: lab}
spec:
  spec:
    devices:
      requests:
        - name: gpus
          exactly:
            deviceClassName: gpu.example.com
            count: 2
            selectors:
              - cel:
                  expression: device.capacity["gpu.example.com"].memory.compareTo(quantity("40Gi")) >= 0
---
apiVersion: batch/v1
kind: Job
metadata: {name: train, namespace: lab}
spec:
  parallelism: 3
  template:
    spec:
      restartPolicy: Never
      resourceClaims:
        - {name: gpus, resourceClaimTemplateName: two-gpus}
      containers:
        - name: train
          image: registry.example/train:1
          resources:
            requests: {cpu: 8}
            claims: [{name: gpus}]
