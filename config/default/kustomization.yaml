# The chart with its default values: mcpres runs in mcpres-system, and serves that namespace.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - ../crd
  - ../rbac
  - ../manager
