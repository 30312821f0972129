# want: spec.source.file: path is required
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: no-path}
spec:
  source:
    file: {volume: docs}
---
# want: spec.source.file.path: relative to the volume
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: absolute-path}
spec:
  source:
    file: {volume: docs, path: /etc/hostname}
---
# want: spec.source.file.path: relative to the volume
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: parent-path}
spec:
  source:
    file: {volume: docs, path: a/../../b}
---
# want: spec.source.file.fallback: relative to the volume
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: parent-fallback}
spec:
  source:
    file: {volume: docs, path: a, fallback: ../b}
---
# want: spec.source.file.volume: Invalid value
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: volume-as-path}
spec:
  source:
    file: {volume: /data, path: a}
