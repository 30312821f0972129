{{- if .Values.admissionPolicy.enabled }}
{{- $permissions := .Files.Get "files/permissions.yaml" | fromYaml }}
{{- /* A policy's CEL cost limit allows 28 authorizer checks, so a longer list of permissions is split among several policies. */}}
{{- $share := 24 }}
{{- range $number, $first := untilStep 0 (int $permissions.mostPermissions) $share }}
{{- $suffix := eq $number 0 | ternary "-authors" (printf "-authors-%d" (add1 $number)) }}
---
# The operator can read more than most authors. This policy stops an author from publishing what they cannot read.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "mcpres.clusterMetadata" (list $ $suffix) | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [mcpres.dev]
        apiVersions: ["*"]
        resources: [mcpresources]
        operations: [CREATE, UPDATE]
  matchConditions:
    # Any field of the spec can widen what is served: a pattern, a parameter, suspend.
    - name: new-spec
      expression: request.operation == 'CREATE' || object.spec != oldObject.spec
  variables:
    # The permissions that the author needs, each as [verb, group, resource, subresource, name].
    - name: permissions
      expression: |-
        {{- range $kind, $list := $permissions.authors }}
        has(object.spec.source.{{ $kind }}) ?
          {{- $list | nindent 10 }} :
        {{- end }}
        []
    - name: refusals
      expression: >-
        variables.permissions.map(permission,
        'you may publish only what you can read yourself, and in namespace ' + request.namespace + ' you lack permission to ' +
        permission[0] + ' ' + permission[2] +
        (permission[1] == '' ? '' : '.' + permission[1]) +
        (permission[3] == '' ? '' : '/' + permission[3]) +
        (permission[4] == '' ? '' : ' named ' + permission[4]))
  validations:
    # A newer CRD may have a kind of source that is not checked here, or one that needs more permissions.
    - expression: >-
        object.spec.source.all(kind, kind in {{ keys $permissions.authors | sortAlpha | toJson }}) &&
        size(variables.permissions) <= {{ int $permissions.mostPermissions }}
      reason: Forbidden
      message: this admission policy is older than the McpResource CRD and cannot check this source; upgrade the mcpres chart
    # A message cannot ask the authorizer, so each permission has a rule of its own.
    {{- range $i := untilStep $first (min (add $first $share) $permissions.mostPermissions | int) 1 }}
    - expression: >-
        size(variables.permissions) <= {{ $i }} || [variables.permissions[{{ $i }}]].all(permission, authorizer.group(permission[1]).resource(permission[2])
        .subresource(permission[3]).namespace(request.namespace).name(permission[4]).check(permission[0]).allowed())
      reason: Forbidden
      messageExpression: variables.refusals[{{ $i }}]
    {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "mcpres.clusterMetadata" (list $ $suffix) | nindent 2 }}
spec:
  policyName: {{ include "mcpres.fullname" $ }}{{ $suffix }}
  validationActions: [Deny]
{{- end }}
{{- end }}
