# docs/deploying.md lists the secrets and the storage that this needs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [models.yaml, replicas.yaml, trainer.yaml]
labels:
  - {pairs: {app.kubernetes.io/name: pith}, includeSelectors: true}
patches:
  - {path: pod.yaml, target: {labelSelector: pith/runs=server}}
configMapGenerator:
  - {name: pith-flags, files: [flags]}
images:
  - {name: pith, newTag: cuda}  # Add newName, for the place that you pushed it to.
