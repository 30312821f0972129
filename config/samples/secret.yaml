# The shape of a Secret, never its values.
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata:
  name: credentials
spec:
  uri: secret://app
  description: The keys of the application's Secret, and its version, which changes on a rotation.
  source:
    secret: {name: app}
