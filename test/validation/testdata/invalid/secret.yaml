# want: spec.source.secret.name: Required value
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: no-name}
spec:
  source:
    secret: {selector: {matchLabels: {a: b}}}
---
# want: spec.source.secret.key: unknown field
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: key}
spec:
  source:
    secret: {name: db, key: password}
---
# want: spec.source.secret.selector: must hold matchLabels
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: empty-selector}
spec:
  source:
    secret: {name: db, selector: {matchLabels: {}}}
