# want: spec.source.sql: exactly one of postgres and sqlite
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: no-database}
spec:
  source:
    sql: {query: SELECT 1}
---
# want: spec.source.sql.query: Required value
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: no-query}
spec:
  source:
    sql: {sqlite: {volume: a, path: b}}
---
# want: spec.source.sql.format: must be json, xml, text
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: format}
spec:
  source:
    sql: {sqlite: {volume: a, path: b}, query: SELECT 1, format: csv}
---
# want: spec.source.sql.maxRows: greater than or equal to 1
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: no-rows}
spec:
  source:
    sql: {sqlite: {volume: a, path: b}, query: SELECT 1, maxRows: 0}
---
# want: spec.source.sql.sqlite.path: relative to the volume
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: parent-path}
spec:
  source:
    sql: {sqlite: {volume: a, path: ../b}, query: SELECT 1}
---
# want: spec.source.sql.postgres.host: Invalid value
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: socket-as-host}
spec:
  source:
    sql: {postgres: {host: /run/postgresql, database: a, secretRef: {name: a}}, query: SELECT 1}
---
# want: spec.source.sql.postgres.sslMode: supported values
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: ssl-mode}
spec:
  source:
    sql: {postgres: {host: db, database: a, sslMode: prefer, secretRef: {name: a}}, query: SELECT 1}
