# want: spec.source.metrics: at most one of
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: selector-and-queries}
spec:
  source:
    metrics: {selector: {}, queries: Enabled}
---
# want: spec.source.metrics: at most one of
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: selector-and-query}
spec:
  source:
    metrics: {selector: {}, query: up}
---
# want: spec.source.metrics: at most one of
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: query-and-queries}
spec:
  source:
    metrics: {query: up, queries: Enabled}
---
# want: spec.source.metrics.queries: Unsupported value
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: unknown-mode}
spec:
  source:
    metrics: {queries: always}
---
# want: spec.source.metrics.url: unknown field
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: own-server}
spec:
  source:
    metrics: {url: "http://prometheus"}
