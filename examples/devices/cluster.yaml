# One node that offers four GPUs through Dynamic Resource Allocation. A pod holds one of them.
apiVersion: v1
kind: Node
metadata: {name: gpu-1, labels: {pool: gpu}}
status:
  allocatable: {cpu: 32, memory: 256Gi, pods: 110}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: gpu-1}
spec:
  driver: gpu.example.com
  nodeName: gpu-1
  pool: {name: gpu-1, generation: 1, resourceSliceCount: 1}
  devices:
    - {name: gpu-0, attributes: {productName: {string: X80}}, capacity: {memory: {value: 80Gi}}}
    - {name: gpu-1, attributes: {productName: {string: X80}}, capacity: {memory: {value: 80Gi}}}
    - {name: gpu-2, attributes: {productName: {string: X80}}, capacity: {memory: {value: 80Gi}}}
    - {name: gpu-3, attributes: {productName: {string: X80}}, capacity: {memory: {value: 80Gi}}}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu.example.com}
spec:
  selectors:
    - cel: {expression: device.driver == "gpu.example.com"}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: notebook, namespace: lab}
spec:
  devices:
    requests: [{name: gpu, exactly: {deviceClassName: gpu.example.com}}]
status:
  allocation:
    devices:
      results: [{request: gpu, driver: gpu.example.com, pool: gpu-1, device: gpu-0}]
    nodeSelector:
      nodeSelectorTerms:
        - matchFields: [{key: metadata.name, operator: In, values: [gpu-1]}]
  reservedFor: [{resource: pods, name: notebook}]
---
apiVersion: v1
kind: Pod
metadata: {name: notebook, namespace: lab}
spec:
  nodeName: gpu-1
  resourceClaims: [{name: gpu, resourceClaimName: notebook}]
  containers: [{name: notebook, resources: {requests: {cpu: 4}, claims: [{name: gpu}]}}]
status: {phase: Running}
