apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: every-field}
spec:
  uri: docs://{team}/{+path}
  title: Runbooks
  mimeType: text/markdown; charset=utf-8
  annotations: {audience: [user, assistant], priority: 0.8}
  parameters:
    - {name: team, description: The owning team., enum: [shop, search]}
    - {name: path, pattern: '.+\.md', examples: [index.md]}
  maxSize: 256Ki
  redact: {patterns: ['ACME-[0-9]+'], builtins: Disabled}
  view: Content
  suspend: true
  source: {inline: {text: hello}}
---
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: size-in-bytes}
spec:
  maxSize: 1
  source: {inline: {text: hello}}
---
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: largest-size}
spec:
  maxSize: 16Mi
  source: {inline: {text: hello}}
---
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: fractional-size}
spec:
  maxSize: 1.5Mi
  source: {inline: {text: hello}}
---
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: whole-priority}
spec:
  annotations: {priority: 1}
  source: {inline: {text: hello}}
---
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: empty-host}
spec:
  uri: file:///{+path}
  source: {inline: {text: hello}}
---
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: accents}
spec:
  uri: docs://café/menu
  source: {inline: {text: hello}}
---
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: upper-case-scheme}
spec:
  uri: Docs://all
  source: {inline: {text: hello}}
