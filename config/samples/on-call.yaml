# What an on-call assistant needs to say why the Deployment "app" is failing.
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata:
  name: on-call-status
spec:
  uri: oncall://app/status
  description: Read this first. The Deployment's replicas, images and rollout conditions.
  source:
    object:
      apiVersion: apps/v1
      resource: deployments
      name: app
      fields: [spec.replicas, spec.template.spec.containers.image, status]
---
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata:
  name: on-call-events
spec:
  uri: oncall://app/events
  description: What happened to the Deployment and its pods, newest first.
  source:
    events:
      regarding: {kind: Deployment, name: app}
---
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata:
  name: on-call-logs
spec:
  uri: oncall://app/logs
  description: The newest log lines of the Deployment's pods.
  source:
    podLogs:
      workload: {kind: Deployment, name: app}
      timestamps: true
---
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata:
  name: on-call-previous-logs
spec:
  uri: oncall://app/previous-logs
  description: What each container logged before its last restart. Read it after a crash.
  source:
    podLogs:
      workload: {kind: Deployment, name: app}
      previous: true
      timestamps: true
---
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata:
  name: on-call-config
spec:
  uri: oncall://app/config
  description: The Deployment's configuration.
  source:
    configMap: {name: app}
---
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata:
  name: on-call-runbook
spec:
  uri: oncall://app/runbook
  description: What to check, and what to do about it.
  source:
    configMap: {name: docs, key: runbook.md}
