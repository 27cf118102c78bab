# The trainer publishes here, and every replica reads it.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: pith-models}
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 50Gi}}
