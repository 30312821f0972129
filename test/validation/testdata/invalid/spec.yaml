# want: spec.uri: must be a URI such as
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: uri-without-scheme}
spec:
  uri: shop/settings
  source: {inline: {text: hello}}
---
# want: spec.uri: scheme holds only
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: uri-underscore-scheme}
spec:
  uri: my_docs://all
  source: {inline: {text: hello}}
---
# want: spec.uri: write a space as %20
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: uri-with-space}
spec:
  uri: docs://my page
  source: {inline: {text: hello}}
---
# want: spec.uri: variables are written {name}
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: uri-query-operator}
spec:
  uri: docs://all{?page}
  source: {inline: {text: hello}}
---
# want: spec.uri: variables are written {name}
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: uri-unclosed}
spec:
  uri: docs://{page
  source: {inline: {text: hello}}
---
# want: spec.uri: at the very end
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: uri-span-in-the-middle}
spec:
  uri: docs://{+path}/raw
  source: {inline: {text: hello}}
---
# want: spec.parameters: must be a {variable} of spec.uri
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: parameter-not-in-uri}
spec:
  uri: docs://{page}
  parameters: [{name: team}]
  source: {inline: {text: hello}}
---
# want: spec.parameters: must be a {variable} of spec.uri
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: parameter-without-uri}
spec:
  parameters: [{name: team}]
  source: {inline: {text: hello}}
---
# want: spec.parameters[1]: Duplicate value
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: parameter-twice}
spec:
  uri: docs://{page}
  parameters: [{name: page}, {name: page}]
  source: {inline: {text: hello}}
---
# want: spec.parameters[0].enum: at least 1 items
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: empty-enum}
spec:
  uri: docs://{page}
  parameters: [{name: page, enum: []}]
  source: {inline: {text: hello}}
---
# want: spec.mimeType: must be a media type
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: mime-type}
spec:
  mimeType: markdown
  source: {inline: {text: hello}}
---
# want: spec.annotations.audience[0]: supported values
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: audience}
spec:
  annotations: {audience: [robot]}
  source: {inline: {text: hello}}
---
# want: spec.annotations.priority: less than or equal to 1
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: priority}
spec:
  annotations: {priority: 1.5}
  source: {inline: {text: hello}}
---
# want: spec.maxSize: from 1 byte to 16Mi
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: size-too-large}
spec:
  maxSize: 17Mi
  source: {inline: {text: hello}}
---
# want: spec.maxSize: from 1 byte to 16Mi
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: size-zero}
spec:
  maxSize: 0
  source: {inline: {text: hello}}
---
# want: spec.maxSize: from 1 byte to 16Mi
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: size-in-millis}
spec:
  maxSize: 500m
  source: {inline: {text: hello}}
---
# want: spec.maxSize: from 1 byte to 16Mi
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: size-huge-exponent}
spec:
  maxSize: '1e999999999'
  source: {inline: {text: hello}}
---
# want: spec.maxSize: Invalid value
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: size-unit}
spec:
  maxSize: 1MB
  source: {inline: {text: hello}}
---
# want: spec.redact.builtins: supported values
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: builtins}
spec:
  redact: {builtins: none}
  source: {inline: {text: hello}}
---
# want: spec.redact.patterns[0]: at least 1 chars
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: empty-pattern}
spec:
  redact: {patterns: ['']}
  source: {inline: {text: hello}}
---
# want: spec.view: supported values
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: view}
spec:
  view: index
  source: {configMap: {name: app}}
---
# want: spec.view: needs a configMap or file source
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: index-of-inline}
spec:
  view: Index
  source: {inline: {text: hello}}
---
# want: spec.view: key must not be set
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: index-of-a-key}
spec:
  view: Index
  source: {configMap: {name: app, key: a}}
---
# want: spec.source: Required value
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: no-source}
spec:
  uri: docs://all
---
# want: spec.source: exactly one of
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: empty-source}
spec:
  source: {}
---
# want: spec.source: exactly one of
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: two-sources}
spec:
  source: {secret: {name: db}, configMap: {name: app}}
