# Needs the volume "files". The folder data/ has something to put in it.
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata:
  name: files
spec:
  uri: file:///{+path}
  description: A file of the shared volume.
  source:
    file: {volume: files, path: $(path)}
---
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata:
  name: files-index
spec:
  uri: files://index
  description: The names, sizes and types of the shared volume's files.
  view: Index
  source:
    file: {volume: files}
