apiVersion: v2
name: mcpres
description: Serves chosen, redacted cluster data to assistants over the Model Context Protocol.
type: application
version: 0.1.0
appVersion: 0.1.0
# ValidatingAdmissionPolicy is v1 from this release on.
kubeVersion: ">=1.30.0-0"
keywords: [mcp, operator]
