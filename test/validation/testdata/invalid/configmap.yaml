# want: spec.source.configMap.name: Required value
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: no-name}
spec:
  source:
    configMap: {key: a}
---
# want: spec.source.configMap.name: must hold only
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: other-namespace-in-name}
spec:
  source:
    configMap: {name: kube-system/app}
---
# want: spec.source.configMap.namespace: unknown field
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: other-namespace}
spec:
  source:
    configMap: {name: app, namespace: kube-system}
---
# want: spec.source.configMap.key: must hold only
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: key-with-slash}
spec:
  source:
    configMap: {name: app, key: a/b}
---
# want: spec.source.configMap.key: $(parameter)
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: key-in-braces}
spec:
  source:
    configMap: {name: app, key: '{page}'}
---
# want: spec.source.configMap.fallback: fallback needs key
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: fallback-without-key}
spec:
  source:
    configMap: {name: app, fallback: a}
---
# want: spec.source.configMap.selector: must hold matchLabels
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: empty-selector}
spec:
  source:
    configMap: {name: app, selector: {}}
