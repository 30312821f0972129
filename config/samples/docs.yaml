# A ConfigMap of pages, served one by one, all together, and as an index.
apiVersion: v1
kind: ConfigMap
metadata:
  name: docs
data:
  index.md: |
    # The application

    It takes orders. Read docs://runbook.md when it fails.
  runbook.md: |
    # Runbook

    1. If fewer replicas are available than wanted, read the events.
    2. If a container has restarted, its previous log says why.
    3. If a rollout caused it, run `kubectl rollout undo deployment/app`.
---
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata:
  name: docs
spec:
  uri: docs://{+path}
  description: A page of the application's documentation.
  parameters:
    - name: path
      description: The page's file name, such as runbook.md.
  source:
    configMap: {name: docs, key: $(path)}
---
# A fixed URI beats the template above.
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata:
  name: docs-all
spec:
  uri: docs://all
  description: Every page of the documentation, as one JSON object.
  source:
    configMap: {name: docs}
---
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata:
  name: docs-stats
spec:
  uri: docs://stats
  description: The number, names and sizes of the documentation's pages.
  view: Index
  source:
    configMap: {name: docs}
