apiVersion: apps/v1
kind: Deployment
metadata:
  name: pith-trainer
  labels: {pith/runs: server}
spec:
  replicas: 1
  strategy: {type: Recreate}  # One server at a time can hold the state directory.
  selector:
    matchLabels: {app.kubernetes.io/component: trainer}
  template:
    metadata:
      labels: {app.kubernetes.io/component: trainer}
    spec:
      containers:
        - name: pith
          image: pith
          args: [--state_dir=/var/lib/pith]
          volumeMounts:
            - {name: state, mountPath: /var/lib/pith}
            - {name: models, mountPath: /var/lib/pith/models}
      volumes:
        - {name: state, persistentVolumeClaim: {claimName: pith-state}}
        - {name: models, persistentVolumeClaim: {claimName: pith-models}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: pith-state}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 50Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: pith-trainer}
spec:
  selector: {app.kubernetes.io/component: trainer}
  ports: [{name: grpc, port: 50051}]
