# want: spec.source.inline.text: Required value
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: no-text}
spec:
  source:
    inline: {}
