# want: spec.source.object.resource: only by the secret source
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: secret}
spec:
  source:
    object: {apiVersion: v1, resource: secrets, name: db}
---
# want: spec.source.object.apiVersion: Invalid value
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: secret-under-empty-group}
spec:
  source:
    object: {apiVersion: /v1, resource: secrets, name: db}
---
# want: spec.source.object.resource: plural, lower-case
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: kind-for-resource}
spec:
  source:
    object: {apiVersion: apps/v1, resource: Deployment, name: a}
---
# want: spec.source.object.resource: plural, lower-case
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: subresource}
spec:
  source:
    object: {apiVersion: v1, resource: pods/log, name: a}
---
# want: spec.source.object.name: Invalid value
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: path-in-name}
spec:
  source:
    object: {apiVersion: v1, resource: pods, name: ../secrets/db}
---
# want: spec.source.object: one of name and selector
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: no-objects}
spec:
  source:
    object: {apiVersion: v1, resource: pods}
