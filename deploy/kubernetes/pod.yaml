# What the replicas' and the trainer's pods share.
apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    metadata:
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 120  # Above --shutdown_seconds, with time for a checkpoint.
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
      containers:
        - name: pith
          env: [{name: PITH_SERVER_FLAGFILE, value: /etc/pith/flags/flags}]
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: http, containerPort: 8080}
            - {name: health, containerPort: 50052}
            - {name: metrics, containerPort: 9464}
          # The kubelet's probes cannot use TLS, so they have a port of their own.
          startupProbe: {grpc: {port: 50052}, periodSeconds: 2, failureThreshold: 300}
          readinessProbe: {grpc: {port: 50052}, periodSeconds: 5, timeoutSeconds: 3}
          livenessProbe: {grpc: {port: 50052}, timeoutSeconds: 5, failureThreshold: 12}
          # A service sends connections for a moment after a pod begins to stop.
          lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}
          resources:
            requests: {cpu: "4", memory: 16Gi}
            limits: {memory: 16Gi, nvidia.com/gpu: 1}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: flags, mountPath: /etc/pith/flags, readOnly: true}
            - {name: keys, mountPath: /etc/pith/keys, readOnly: true}
            - {name: tls, mountPath: /etc/pith/tls, readOnly: true}
            - {name: scratch, mountPath: /var/cache/pith, subPath: hub}
            - {name: scratch, mountPath: /tmp, subPath: tmp}
      volumes:
        - {name: flags, configMap: {name: pith-flags}}
        - {name: keys, secret: {secretName: pith-keys, defaultMode: 288}}  # 0440
        - {name: tls, secret: {secretName: pith-tls, defaultMode: 288}}
        - {name: scratch, emptyDir: {}}
