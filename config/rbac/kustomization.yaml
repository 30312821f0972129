apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - rbac-operator.yaml
  - rbac-users.yaml
  - rbac-client.yaml
  - admissionpolicy.yaml
