# Text that stands in the McpResource itself.
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata:
  name: project
spec:
  uri: project://info
  description: What this project is, and where it runs.
  mimeType: application/json
  source:
    inline:
      text: |
        {"name": "app", "purpose": "takes orders", "namespace": "$(mcp.namespace)"}
---
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata:
  name: clock
spec:
  uri: system://clock
  description: The time now, in UTC.
  source:
    inline: {text: $(mcp.now)}
---
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata:
  name: hostname
spec:
  uri: system://hostname
  description: The name of the mcpres replica that answers.
  source:
    inline: {text: $(mcp.hostname)}
---
# A value is escaped for the MIME type, so the result is always valid JSON.
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata:
  name: profile
spec:
  uri: user://{user_id}/profile
  description: Where to find what is known about a user.
  mimeType: application/json
  parameters:
    - name: user_id
      examples: ['1']
  source:
    inline:
      text: |
        {"id": "$(user_id)", "avatar": "image://avatar/$(user_id).jpg"}
