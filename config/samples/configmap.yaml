# One key of a ConfigMap. The password in its URL is redacted.
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata:
  name: settings
spec:
  uri: config://app/settings
  description: The application's settings.
  source:
    configMap: {name: app, key: settings.yaml}
