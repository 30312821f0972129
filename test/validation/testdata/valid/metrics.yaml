apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: summary}
spec:
  source:
    metrics: {}
---
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: queries}
spec:
  source:
    metrics: {queries: Enabled}
---
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: selected}
spec:
  source:
    metrics: {selector: {matchLabels: {app: web}}, queries: Disabled}
---
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: fixed}
spec:
  source:
    metrics: {query: up}
