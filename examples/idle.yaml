# Three nodes with little to do.
apiVersion: v1
kind: Node
metadata: {name: small-1, labels: {pool: small}}
status:
  allocatable: {cpu: 4, memory: 16Gi, pods: 110}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata: {name: small-2, labels: {pool: small}}
status:
  allocatable: {cpu: 4, memory: 16Gi, pods: 110}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata: {name: large-1, labels: {pool: large}}
status:
  allocatable: {cpu: 16, memory: 64Gi, pods: 110}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Pod
metadata:
  name: debug
  namespace: shop
spec:
  nodeName: small-1
  containers: [{name: main, resources: {requests: {cpu: 1}}}]
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-a
  namespace: shop
  ownerReferences: [{kind: ReplicaSet, name: web, controller: true}]
spec:
  nodeName: large-1
  containers: [{name: main, resources: {requests: {cpu: 2}}}]
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-b
  namespace: shop
  ownerReferences: [{kind: ReplicaSet, name: web, controller: true}]
spec:
  nodeName: small-2
  containers: [{name: main, resources: {requests: {cpu: 2}}}]
status: {phase: Running}
