apiVersion: apps/v1
kind: Deployment
metadata:
  name: pith
  labels: {pith/runs: server}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: replica}
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}  # Needs no spare GPU.
  template:
    metadata:
      labels: {app.kubernetes.io/component: replica}
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/component: replica}
      containers:
        - name: pith
          image: pith
          args: [--follow=/models, --max_connection_seconds=60]
          volumeMounts: [{name: models, mountPath: /models, readOnly: true}]
      volumes:
        - {name: models, persistentVolumeClaim: {claimName: pith-models, readOnly: true}}
---
# Headless, so that its name gives clients every ready replica to take turns among.
apiVersion: v1
kind: Service
metadata: {name: pith}
spec:
  clusterIP: None
  selector: {app.kubernetes.io/component: replica}
  ports: [{name: grpc, port: 50051}]
---
# HTTP clients do not take turns by themselves, so this one has an address that spreads connections.
apiVersion: v1
kind: Service
metadata: {name: pith-http}
spec:
  selector: {app.kubernetes.io/component: replica}
  ports: [{name: https, port: 443, targetPort: http}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: pith}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/component: replica}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: pith}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: pith}
  minReplicas: 2
  maxReplicas: 8
  metrics:
    - type: Pods
      pods:
        metric: {name: pith_admitted_tokens}
        # A placeholder. Use a replica's tokens a second, times the wait that you accept.
        target: {type: AverageValue, averageValue: 1M}
  behavior:
    scaleDown: {stabilizationWindowSeconds: 600}
