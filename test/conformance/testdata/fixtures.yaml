# What the conformance suite and the clients read.
apiVersion: v1
kind: ConfigMap
metadata: {name: static}
data:
  greeting.txt: |
    Grüße from mcpres.
binaryData:
  pixel.png: iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNoAAAAggCBd81ytgAAAABJRU5ErkJggg==
---
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: static-text}
spec:
  uri: test://static-text
  description: A line of text.
  source:
    configMap: {name: static, key: greeting.txt}
---
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: static-binary}
spec:
  uri: test://static-binary
  description: An image of one pixel.
  source:
    configMap: {name: static, key: pixel.png}
---
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: template}
spec:
  uri: test://template/{id}/data
  description: The id, as JSON.
  mimeType: application/json
  parameters:
    - {name: id, examples: ["123", "456"]}
  source:
    inline: {text: '{"id": "$(id)"}'}
---
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: watched}
spec:
  uri: test://watched-resource
  description: A clock.
  source:
    inline: {text: $(mcp.now)}
