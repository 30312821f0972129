{{- if and .Values.admissionPolicy.enabled (.Values.autoExpose).namespaceSelector }}
# RBAC cannot confine create and delete by label. The authors' policy applies to the operator as well.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "mcpres.clusterMetadata" (list . "-auto-expose") | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [mcpres.dev]
        apiVersions: ["*"]
        resources: [mcpresources]
        operations: [CREATE, DELETE]
  matchConditions:
    - name: operator
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ include "mcpres.serviceAccountName" . }}'
  validations:
    - expression: >-
        [request.operation == 'CREATE' ? object : oldObject].all(resource,
        resource.metadata.name.startsWith('namespace-') &&
        resource.metadata.?labels[?'mcpres.dev/auto-exposed'].orValue('') == 'true')
      reason: Forbidden
      message: the operator may create and delete only McpResources named namespace-* that have the label mcpres.dev/auto-exposed=true
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "mcpres.clusterMetadata" (list . "-auto-expose") | nindent 2 }}
spec:
  policyName: {{ include "mcpres.fullname" . }}-auto-expose
  validationActions: [Deny]
{{- end }}
