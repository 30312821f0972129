# want: spec.source.events.type: supported values
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: type}
spec:
  source:
    events: {type: Error}
---
# want: spec.source.events.regarding.kind: Required value
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: no-kind}
spec:
  source:
    events: {regarding: {name: checkout}}
