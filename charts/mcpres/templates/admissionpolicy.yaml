{{- if .Values.admissionPolicy.enabled }}
# The operator can read more than most authors. This keeps it from doing so on their behalf.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "mcpres.clusterMetadata" (list . "-authors") | nindent 2 }}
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
    - name: source
      expression: object.spec.source
    # The one object that the source is confined to, or '' if it may be any.
    - name: name
      expression: >-
        [variables.source.?configMap.name, variables.source.?secret.name, variables.source.?podLogs.name, variables.source.?object.name]
        .map(name, name.orValue('')).filter(name, name != '' && !name.contains('$(')).join()
    - name: verb
      expression: "variables.name == '' ? 'list' : 'get'"
    # The rights that the author needs, each as [verb, group, resource, subresource, name].
    - name: sourceRights
      expression: >-
        has(variables.source.configMap) ? [[variables.verb, '', 'configmaps', '', variables.name]] :
        has(variables.source.secret) ? [[variables.verb, '', 'secrets', '', variables.name]] :
        has(variables.source.events) ? [['list', '', 'events', '', '']] :
        has(variables.source.podLogs) ? [['get', '', 'pods', 'log', variables.name]] + (variables.name == '' ? [['list', '', 'pods', '', '']] : []) :
        has(variables.source.object) ? [[
        variables.verb,
        variables.source.object.apiVersion.contains('/') ? variables.source.object.apiVersion.split('/')[0] : '',
        string(variables.source.object.resource), '', variables.name]] :
        []
    # Each path is spelled out: an optional value kept in a variable reads as absent.
    - name: referenceRights
      expression: >-
        [variables.source.?http.auth.bearer.secretKeyRef.name,
        variables.source.?http.auth.basic.secretRef.name,
        variables.source.?http.auth.header.secretKeyRef.name,
        variables.source.?http.ca.secretKeyRef.name,
        variables.source.?sql.postgres.secretRef.name,
        variables.source.?sql.postgres.ca.secretKeyRef.name]
        .filter(name, name.hasValue()).map(name, ['get', '', 'secrets', '', string(name.value())]) +
        [variables.source.?http.ca.configMapKeyRef.name,
        variables.source.?sql.postgres.ca.configMapKeyRef.name]
        .filter(name, name.hasValue()).map(name, ['get', '', 'configmaps', '', string(name.value())])
    - name: rights
      expression: variables.sourceRights + variables.referenceRights
    - name: granted
      expression: >-
        variables.rights.map(right, authorizer.group(right[1]).resource(right[2]).subresource(right[3])
        .namespace(request.namespace).name(right[4]).check(right[0]).allowed())
    - name: refusals
      expression: >-
        variables.rights.map(right,
        'you may publish only what you can read yourself, and in namespace ' + request.namespace + ' you may not ' +
        right[0] + ' ' + right[2] +
        (right[1] == '' ? '' : '.' + right[1]) +
        (right[3] == '' ? '' : '/' + right[3]) +
        (right[4] == '' ? '' : ' named ' + right[4]))
  validations:
    # A message cannot ask the authorizer, so the first right has a rule of its own. No source
    # needs more than two, which is as many checks as one expression can pay for.
    - expression: size(variables.granted) == 0 || variables.granted[0]
      reason: Forbidden
      messageExpression: variables.refusals[0]
    - expression: variables.granted.all(granted, granted)
      reason: Forbidden
      messageExpression: variables.refusals[size(variables.refusals) - 1]
    # A newer CRD may have a kind of source that is not checked above.
    - expression: >-
        has(variables.source.configMap) || has(variables.source.secret) || has(variables.source.podLogs) ||
        has(variables.source.object) || has(variables.source.events) || has(variables.source.inline) ||
        has(variables.source.file) || has(variables.source.http) || has(variables.source.sql)
      reason: Forbidden
      message: this policy does not know the kind of source; upgrade the mcpres chart
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "mcpres.clusterMetadata" (list . "-authors") | nindent 2 }}
spec:
  policyName: {{ include "mcpres.fullname" . }}-authors
  validationActions: [Deny]
{{- end }}
