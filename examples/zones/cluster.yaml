# Three nodes in two zones, with a database on a zonal volume, a web service and a batch job.
apiVersion: v1
kind: Node
metadata: {name: east-1, labels: {pool: main, topology.kubernetes.io/zone: east}}
status:
  allocatable: {cpu: 4, memory: 16Gi, pods: 110}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata: {name: east-2, labels: {pool: main, topology.kubernetes.io/zone: east}}
status:
  allocatable: {cpu: 4, memory: 16Gi, pods: 110}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata: {name: west-1, labels: {pool: main, topology.kubernetes.io/zone: west}}
status:
  allocatable: {cpu: 4, memory: 16Gi, pods: 110}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Pod
metadata:
  name: web-6d4f8-a
  namespace: shop
  labels: {app: web, pod-template-hash: 6d4f8}
  ownerReferences: [{kind: ReplicaSet, name: web-6d4f8, controller: true}]
spec:
  nodeName: east-1
  containers: [{name: web, resources: {requests: {cpu: 2}}}]
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-6d4f8-b
  namespace: shop
  labels: {app: web, pod-template-hash: 6d4f8}
  ownerReferences: [{kind: ReplicaSet, name: web-6d4f8, controller: true}]
spec:
  nodeName: east-2
  containers: [{name: web, resources: {requests: {cpu: 2}}}]
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: db-0
  namespace: shop
  labels: {app: db}
  ownerReferences: [{kind: StatefulSet, name: db, controller: true}]
spec:
  nodeName: west-1
  containers: [{name: db, resources: {requests: {cpu: 1}}}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: data-db-0}}]
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: reindex-x
  namespace: shop
  ownerReferences: [{kind: Job, name: reindex, controller: true}]
spec:
  nodeName: west-1
  priority: -5
  containers: [{name: reindex, resources: {requests: {cpu: 2}}}]
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web, namespace: shop}
spec:
  minAvailable: 2
  selector: {matchLabels: {app: web}}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: urgent}
value: 1000
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: disk
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
provisioner: disk.example.com
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data-db-0
  namespace: shop
  annotations: {pv.kubernetes.io/bind-completed: "yes"}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 100Gi}}
  storageClassName: disk
  volumeName: disk-1
status: {phase: Bound}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: disk-1}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 100Gi}
  storageClassName: disk
  claimRef: {namespace: shop, name: data-db-0}
  csi: {driver: disk.example.com, volumeHandle: disk-1}
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [west]}]
status: {phase: Bound}
