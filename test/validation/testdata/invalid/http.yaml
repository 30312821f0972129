# want: spec.source.http.url: must be an http or https URL
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: scheme}
spec:
  source:
    http: {url: 'ftp://example.com/a'}
---
# want: spec.source.http.url: no parameter in its host
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: parameter-in-host}
spec:
  source:
    http: {url: 'https://$(team).example.com/'}
---
# want: spec.source.http.url: no credentials
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: user-in-url}
spec:
  source:
    http: {url: 'https://me@example.com/'}
---
# want: spec.source.http.auth: exactly one of
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: no-credential}
spec:
  source:
    http: {url: 'https://example.com', auth: {}}
---
# want: spec.source.http.auth.basic.secretRef.name: Invalid value
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: parameter-in-credential}
spec:
  source:
    http: {url: 'https://example.com', auth: {basic: {secretRef: {name: $(team)}}}}
---
# want: spec.source.http.ca: exactly one of
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: no-ca}
spec:
  source:
    http: {url: 'https://example.com', ca: {}}
---
# want: spec.source.http.timeout: at most 1m
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: long-timeout}
spec:
  source:
    http: {url: 'https://example.com', timeout: 5m}
---
# want: spec.source.http.ttl: Invalid value
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: ttl-without-unit}
spec:
  source:
    http: {url: 'https://example.com', ttl: '30'}
