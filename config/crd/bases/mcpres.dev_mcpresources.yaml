---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: mcpresources.mcpres.dev
spec:
  group: mcpres.dev
  names:
    kind: McpResource
    listKind: McpResourceList
    plural: mcpresources
    shortNames:
    - mcpr
    singular: mcpresource
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.uri
      name: URI
      type: string
    - jsonPath: .status.sourceType
      name: Source
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          McpResource declares that a view of some data in its own namespace may be read over the
          Model Context Protocol, under a URI.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec says what is served, and under which URI.
            properties:
              annotations:
                description: Annotations are hints for clients.
                properties:
                  audience:
                    description: Audience says whom the content is for.
                    items:
                      description: Audience is a party to a conversation.
                      enum:
                      - user
                      - assistant
                      type: string
                    maxItems: 2
                    type: array
                    x-kubernetes-list-type: set
                  priority:
                    description: Priority says how much the content matters, from
                      0 (optional) to 1 (required).
                    maximum: 1
                    minimum: 0
                    type: number
                type: object
              description:
                description: Description tells an assistant what the content is and
                  when to read it.
                maxLength: 4096
                type: string
              maxSize:
                anyOf:
                - type: integer
                - type: string
                description: |-
                  MaxSize bounds the content, and is at most 16Mi. The default is 64Ki for podLogs, 32Ki for changes,
                  16Ki for problems, symptoms and metrics, 8Ki for workload, and otherwise 1Mi. Those sources, events
                  and sql keep what fits and say so. The others refuse larger content.
                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be a size from 1 byte to 16Mi, such as 256Ki
                  rule: 'type(self) == int ? (self >= 1 && self <= 16777216) : (self.matches(''^[0-9]{1,8}([.][0-9]{1,3})?(k|M|Ki|Mi)?$'')
                    && quantity(self).compareTo(quantity(''1'')) >= 0 && quantity(self).compareTo(quantity(''16Mi''))
                    <= 0)'
              mimeType:
                description: |-
                  MimeType is the content's media type. By default it follows the key's or file's
                  extension, and else the content.
                maxLength: 255
                type: string
                x-kubernetes-validations:
                - message: must be a media type such as text/markdown
                  rule: self.matches('^[A-Za-z0-9][A-Za-z0-9!#$&^_.+-]*/[A-Za-z0-9][A-Za-z0-9!#$&^_.+-]*(
                    *;[ -~]*)?$')
              parameters:
                description: Parameters describe and bound the variables of the URI.
                  A variable needs no entry.
                items:
                  description: |-
                    Parameter describes and bounds a variable of the URI. A source uses it as `$(name)`. Values are
                    checked after percent-decoding. Empty values, dot segments and control characters are always
                    refused, and so is `/` in a `{name}`.
                  properties:
                    description:
                      description: Description tells an assistant what to put there.
                      maxLength: 1024
                      type: string
                    enum:
                      description: Enum lists the only values allowed.
                      items:
                        maxLength: 253
                        minLength: 1
                        type: string
                      maxItems: 256
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: set
                    examples:
                      description: Examples are values to list and to complete where
                        the source cannot name its own.
                      items:
                        maxLength: 253
                        minLength: 1
                        type: string
                      maxItems: 64
                      type: array
                      x-kubernetes-list-type: set
                    name:
                      description: Name is the variable's name.
                      maxLength: 63
                      pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                      type: string
                    pattern:
                      description: Pattern is an RE2 expression that the whole value
                        must match.
                      maxLength: 1024
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              redact:
                description: Redact adjusts what is replaced by `[REDACTED]`.
                properties:
                  builtins:
                    description: |-
                      Builtins turns the built-in patterns on (the default) or off. The values of Secrets are
                      removed either way.
                    enum:
                    - Enabled
                    - Disabled
                    type: string
                  env:
                    description: |-
                      Env says which literal values of containers' environment variables are hidden: All (the
                      default), or with Sensitive all but those that are plainly harmless, such as numbers.
                    enum:
                    - All
                    - Sensitive
                    type: string
                  patterns:
                    description: Patterns are further RE2 expressions whose matches
                      are redacted.
                    items:
                      maxLength: 1024
                      minLength: 1
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              source:
                description: Source is where the content comes from.
                properties:
                  changes:
                    description: Changes serves what has changed in the namespace.
                    properties:
                      include:
                        description: Include names what is shown in addition.
                        items:
                          description: Extra is something that a source shows only
                            if it is told to. A source that has no such part ignores
                            it.
                          enum:
                          - dependencies
                          - rbac
                          - metrics
                          - releases
                          - problems
                          - lastlogs
                          - cluster
                          - operators
                          type: string
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: set
                      kinds:
                        description: Kinds are custom resources whose changes count
                          too.
                        items:
                          description: CustomKind names a namespaced custom resource.
                          properties:
                            apiVersion:
                              description: APIVersion is the group and version, such
                                as cert-manager.io/v1.
                              maxLength: 317
                              pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?/)?[a-z][-a-z0-9]*$
                              type: string
                            kind:
                              description: |-
                                Kind is as in a manifest, such as Certificate. It stands for the kind in the URIs of workloads. The
                                default is the kind of a well-known custom resource, and otherwise Resource.
                              maxLength: 63
                              pattern: ^[A-Za-z][-A-Za-z0-9]*$
                              type: string
                            resource:
                              description: Resource is the plural, lower-case name
                                that RBAC uses, such as certificates.
                              maxLength: 63
                              pattern: ^[a-z][-a-z0-9]*$
                              type: string
                          required:
                          - apiVersion
                          - resource
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .apiVersion
                            message: must be a group and version, such as cert-manager.io/v1
                            rule: self.apiVersion.contains('/')
                          - fieldPath: .resource
                            message: histories are served only by the changes source
                            rule: '!self.apiVersion.startsWith(''mcpres.dev/'') ||
                              self.resource != ''mcphistories'''
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: atomic
                      omit:
                        description: Omit names what is not shown.
                        items:
                          description: Part is something that a source can be told
                            to leave out. A source that has no such part ignores it.
                          enum:
                          - logs
                          - events
                          - configmaps
                          - secrets
                          - changes
                          - template
                          - usage
                          type: string
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: set
                      selector:
                        description: Selector keeps only the changes to objects with
                          these labels.
                        properties:
                          matchExpressions:
                            description: matchExpressions is a list of label selector
                              requirements. The requirements are ANDed.
                            items:
                              description: |-
                                A label selector requirement is a selector that contains values, a key, and an operator that
                                relates the key and values.
                              properties:
                                key:
                                  description: key is the label key that the selector
                                    applies to.
                                  type: string
                                operator:
                                  description: |-
                                    operator represents a key's relationship to a set of values.
                                    Valid operators are In, NotIn, Exists and DoesNotExist.
                                  type: string
                                values:
                                  description: |-
                                    values is an array of string values. If the operator is In or NotIn,
                                    the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                    the values array must be empty. This array is replaced during a strategic
                                    merge patch.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: |-
                              matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                              map is equivalent to an element of matchExpressions, whose key field is "key", the
                              operator is "In", and the values array contains only "value". The requirements are ANDed.
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                    type: object
                  configMap:
                    description: ConfigMap serves a key of a ConfigMap, or all of
                      them.
                    properties:
                      fallback:
                        description: Fallback is the key to serve when Key does not
                          exist.
                        maxLength: 253
                        pattern: ^[-._A-Za-z0-9]+$
                        type: string
                      key:
                        description: |-
                          Key is the key to serve, from data or binaryData. It takes parameters. Without it, all keys
                          are served as one JSON object.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: must hold only letters, digits, '-', '_', '.' and
                            $(parameter)
                          rule: self.matches('^([-._A-Za-z0-9]|[$][(][A-Za-z_][A-Za-z0-9_]*[)])+$')
                      name:
                        description: Name is the ConfigMap's name. It takes parameters.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: must hold only lower-case letters, digits, '-',
                            '.' and $(parameter)
                          rule: self.matches('^([-.a-z0-9]|[$][(][A-Za-z_][A-Za-z0-9_]*[)])+$')
                      selector:
                        description: Selector serves the named ConfigMap only while
                          it has these labels.
                        properties:
                          matchExpressions:
                            description: matchExpressions is a list of label selector
                              requirements. The requirements are ANDed.
                            items:
                              description: |-
                                A label selector requirement is a selector that contains values, a key, and an operator that
                                relates the key and values.
                              properties:
                                key:
                                  description: key is the label key that the selector
                                    applies to.
                                  type: string
                                operator:
                                  description: |-
                                    operator represents a key's relationship to a set of values.
                                    Valid operators are In, NotIn, Exists and DoesNotExist.
                                  type: string
                                values:
                                  description: |-
                                    values is an array of string values. If the operator is In or NotIn,
                                    the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                    the values array must be empty. This array is replaced during a strategic
                                    merge patch.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: |-
                              matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                              map is equivalent to an element of matchExpressions, whose key field is "key", the
                              operator is "In", and the values array contains only "value". The requirements are ANDed.
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                        x-kubernetes-validations:
                        - message: must hold matchLabels or matchExpressions
                          rule: (has(self.matchLabels) && size(self.matchLabels) >
                            0) || (has(self.matchExpressions) && size(self.matchExpressions)
                            > 0)
                    required:
                    - name
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .fallback
                      message: fallback needs key
                      rule: '!has(self.fallback) || has(self.key)'
                  events:
                    description: Events serves Kubernetes Events, newest first.
                    properties:
                      omit:
                        description: Omit names what is not shown. With logs, Events
                          lose the output of probes and lifecycle hooks.
                        items:
                          description: Part is something that a source can be told
                            to leave out. A source that has no such part ignores it.
                          enum:
                          - logs
                          - events
                          - configmaps
                          - secrets
                          - changes
                          - template
                          - usage
                          type: string
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: set
                      regarding:
                        description: |-
                          Regarding keeps only the Events about one kind or object. For a workload, those of its pods
                          count too.
                        properties:
                          kind:
                            description: Kind is the object's kind, such as Deployment.
                            maxLength: 63
                            pattern: ^[A-Za-z][A-Za-z0-9]*$
                            type: string
                          name:
                            description: Name is the object's name. It takes parameters.
                              Without it, every object of the kind counts.
                            maxLength: 253
                            pattern: ^[^/%]+$
                            type: string
                        required:
                        - kind
                        type: object
                      type:
                        description: Type keeps only the Events of this type.
                        enum:
                        - Normal
                        - Warning
                        type: string
                    type: object
                  file:
                    description: File serves files from a granted volume.
                    properties:
                      fallback:
                        description: Fallback is the path of the file to serve when
                          Path does not exist.
                        maxLength: 1024
                        minLength: 1
                        type: string
                        x-kubernetes-validations:
                        - message: must be relative to the volume, with no '..'
                          rule: '!self.matches(''^/|(^|/)[.][.](/|$)'')'
                      path:
                        description: |-
                          Path is the file's path in the volume. It takes parameters. With view: Index it is a
                          directory, by default the volume's root.
                        maxLength: 1024
                        minLength: 1
                        type: string
                        x-kubernetes-validations:
                        - message: must be relative to the volume, with no '..'
                          rule: '!self.matches(''^/|(^|/)[.][.](/|$)'')'
                      volume:
                        description: Volume is the name of a volume that is granted
                          to this namespace.
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                    required:
                    - volume
                    type: object
                  http:
                    description: HTTP serves the reply to a GET request to a granted
                      destination.
                    properties:
                      auth:
                        description: |-
                          Auth is the credential to send. Its Secret must name the host in the annotation
                          mcpres.dev/allowed-hosts.
                        properties:
                          basic:
                            description: Basic sends a user name and a password.
                            properties:
                              secretRef:
                                description: SecretRef is a Secret with the keys username
                                  and password.
                                properties:
                                  name:
                                    description: Name is the object's name.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                    type: string
                                required:
                                - name
                                type: object
                            required:
                            - secretRef
                            type: object
                          bearer:
                            description: Bearer sends a bearer token.
                            properties:
                              secretKeyRef:
                                description: SecretKeyRef holds the token.
                                properties:
                                  key:
                                    description: Key is the key in the object's data.
                                    maxLength: 253
                                    pattern: ^[-._A-Za-z0-9]+$
                                    type: string
                                  name:
                                    description: Name is the object's name.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                    type: string
                                required:
                                - key
                                - name
                                type: object
                            required:
                            - secretKeyRef
                            type: object
                          header:
                            description: Header sends a header such as X-API-Key.
                            properties:
                              name:
                                description: Name is the header's name.
                                maxLength: 128
                                pattern: ^[A-Za-z0-9][-_A-Za-z0-9]*$
                                type: string
                              secretKeyRef:
                                description: SecretKeyRef holds the header's value.
                                properties:
                                  key:
                                    description: Key is the key in the object's data.
                                    maxLength: 253
                                    pattern: ^[-._A-Za-z0-9]+$
                                    type: string
                                  name:
                                    description: Name is the object's name.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                    type: string
                                required:
                                - key
                                - name
                                type: object
                            required:
                            - name
                            - secretKeyRef
                            type: object
                        type: object
                        x-kubernetes-validations:
                        - message: exactly one of bearer, basic and header must be
                            set
                          rule: '[has(self.bearer), has(self.basic), has(self.header)].exists_one(set,
                            set)'
                      ca:
                        description: CA verifies the server.
                        properties:
                          configMapKeyRef:
                            description: ConfigMapKeyRef is a key of a ConfigMap.
                            properties:
                              key:
                                description: Key is the key in the object's data.
                                maxLength: 253
                                pattern: ^[-._A-Za-z0-9]+$
                                type: string
                              name:
                                description: Name is the object's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          secretKeyRef:
                            description: SecretKeyRef is a key of a Secret.
                            properties:
                              key:
                                description: Key is the key in the object's data.
                                maxLength: 253
                                pattern: ^[-._A-Za-z0-9]+$
                                type: string
                              name:
                                description: Name is the object's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                type: string
                            required:
                            - key
                            - name
                            type: object
                        type: object
                        x-kubernetes-validations:
                        - message: exactly one of configMapKeyRef and secretKeyRef
                            must be set
                          rule: has(self.configMapKeyRef) != has(self.secretKeyRef)
                      fields:
                        description: Fields keeps only these dotted paths of a JSON
                          reply.
                        items:
                          maxLength: 512
                          minLength: 1
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                      timeout:
                        description: Timeout bounds the whole request. The default
                          is 10s.
                        maxLength: 32
                        pattern: ^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$
                        type: string
                        x-kubernetes-validations:
                        - message: must be more than 0s and at most 1m
                          rule: duration(self) > duration('0s') && duration(self)
                            <= duration('1m')
                      ttl:
                        description: |-
                          TTL is how long a reply is reused, and how often it is polled while subscribed. The default
                          is 30s.
                        maxLength: 32
                        pattern: ^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$
                        type: string
                      url:
                        description: |-
                          URL is what to get. Its path and query take parameters. Its host must be granted to this
                          namespace.
                        maxLength: 2048
                        type: string
                        x-kubernetes-validations:
                        - message: must be an http or https URL with no credentials,
                            fragment or white space, and no parameter in its host
                          rule: self.matches('^(?i:https?)://[^/?#@$[:space:]]+([/?][^#[:space:]]*)?$')
                    required:
                    - url
                    type: object
                  inline:
                    description: Inline serves text that stands in the McpResource
                      itself.
                    properties:
                      text:
                        description: |-
                          Text is the content. It takes parameters, and `$(mcp.now)`, `$(mcp.hostname)` and
                          `$(mcp.namespace)`. Where the MIME type is JSON, XML or HTML, values are escaped for it.
                        maxLength: 262144
                        type: string
                    required:
                    - text
                    type: object
                  metrics:
                    description: Metrics serves the namespace's metrics and alerts
                      from the admin's Prometheus.
                    properties:
                      queries:
                        description: |-
                          Queries says whether readers may run their own PromQL on the namespace's series with the
                          query_metrics tool. The default is Disabled.
                        enum:
                        - Enabled
                        - Disabled
                        type: string
                      query:
                        description: |-
                          Query is one PromQL query to serve in place of the summary, evaluated over the last hour. It takes
                          parameters in the values of label matchers, as in {pod="$(pod)"}.
                        maxLength: 4096
                        minLength: 1
                        type: string
                      selector:
                        description: Selector keeps only the workloads with these
                          labels, and their volumes and alerts.
                        properties:
                          matchExpressions:
                            description: matchExpressions is a list of label selector
                              requirements. The requirements are ANDed.
                            items:
                              description: |-
                                A label selector requirement is a selector that contains values, a key, and an operator that
                                relates the key and values.
                              properties:
                                key:
                                  description: key is the label key that the selector
                                    applies to.
                                  type: string
                                operator:
                                  description: |-
                                    operator represents a key's relationship to a set of values.
                                    Valid operators are In, NotIn, Exists and DoesNotExist.
                                  type: string
                                values:
                                  description: |-
                                    values is an array of string values. If the operator is In or NotIn,
                                    the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                    the values array must be empty. This array is replaced during a strategic
                                    merge patch.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: |-
                              matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                              map is equivalent to an element of matchExpressions, whose key field is "key", the
                              operator is "In", and the values array contains only "value". The requirements are ANDed.
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                    type: object
                    x-kubernetes-validations:
                    - message: 'at most one of selector, query and queries: Enabled
                        may be set, because neither a selector nor a fixed query can
                        confine other queries'
                      rule: '[has(self.selector), has(self.query), has(self.queries)
                        && self.queries == ''Enabled''].filter(set, set).size() <=
                        1'
                  object:
                    description: Object serves Kubernetes objects as YAML.
                    properties:
                      apiVersion:
                        description: APIVersion is the group and version, such as
                          apps/v1.
                        maxLength: 317
                        pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?/)?[a-z][-a-z0-9]*$
                        type: string
                      fields:
                        description: Fields keeps only these dotted paths, such as
                          status or spec.replicas.
                        items:
                          maxLength: 512
                          minLength: 1
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                      include:
                        description: Include names what may be shown in addition.
                          With rbac, Kind may also be role or rolebinding.
                        items:
                          description: Extra is something that a source shows only
                            if it is told to. A source that has no such part ignores
                            it.
                          enum:
                          - dependencies
                          - rbac
                          - metrics
                          - releases
                          - problems
                          - lastlogs
                          - cluster
                          - operators
                          type: string
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: set
                      kind:
                        description: |-
                          Kind stands for APIVersion and Resource. It names, in any letter case, a built-in kind that
                          bears on workloads, such as deployment or service. It takes parameters.
                        maxLength: 80
                        type: string
                        x-kubernetes-validations:
                        - message: must be a kind such as deployment, or $(parameter)
                          rule: self.matches('^([A-Za-z]+|[$][(][A-Za-z_][A-Za-z0-9_]*[)])$')
                      name:
                        description: |-
                          Name is the object's name. It takes parameters. Beside Selector it means "this object, if it
                          belongs".
                        maxLength: 253
                        pattern: ^[^/%]+$
                        type: string
                      omit:
                        description: Omit names what is not shown. With logs, a pod
                          loses its containers' termination messages.
                        items:
                          description: Part is something that a source can be told
                            to leave out. A source that has no such part ignores it.
                          enum:
                          - logs
                          - events
                          - configmaps
                          - secrets
                          - changes
                          - template
                          - usage
                          type: string
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: set
                      resource:
                        description: Resource is the plural, lower-case name that
                          RBAC uses, such as deployments.
                        maxLength: 63
                        type: string
                        x-kubernetes-validations:
                        - message: must be the plural, lower-case name of a resource,
                            such as deployments
                          rule: self.matches('^[a-z][-a-z0-9]*$')
                      selector:
                        description: Selector chooses objects by their labels. An
                          empty one chooses all.
                        properties:
                          matchExpressions:
                            description: matchExpressions is a list of label selector
                              requirements. The requirements are ANDed.
                            items:
                              description: |-
                                A label selector requirement is a selector that contains values, a key, and an operator that
                                relates the key and values.
                              properties:
                                key:
                                  description: key is the label key that the selector
                                    applies to.
                                  type: string
                                operator:
                                  description: |-
                                    operator represents a key's relationship to a set of values.
                                    Valid operators are In, NotIn, Exists and DoesNotExist.
                                  type: string
                                values:
                                  description: |-
                                    values is an array of string values. If the operator is In or NotIn,
                                    the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                    the values array must be empty. This array is replaced during a strategic
                                    merge patch.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: |-
                              matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                              map is equivalent to an element of matchExpressions, whose key field is "key", the
                              operator is "In", and the values array contains only "value". The requirements are ANDed.
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                    type: object
                    x-kubernetes-validations:
                    - message: one of name and selector must be set
                      rule: has(self.name) || has(self.selector)
                    - fieldPath: .resource
                      message: Secrets are served only by the secret source
                      rule: '!has(self.apiVersion) || !has(self.resource) || self.apiVersion.contains(''/'')
                        || self.resource != ''secrets'''
                    - message: either apiVersion and resource must be set, or kind
                        alone
                      rule: 'has(self.kind) ? !has(self.apiVersion) && !has(self.resource)
                        : has(self.apiVersion) && has(self.resource)'
                    - fieldPath: .resource
                      message: histories are served only by the changes source
                      rule: '!has(self.apiVersion) || !has(self.resource) || !self.apiVersion.startsWith(''mcpres.dev/'')
                        || self.resource != ''mcphistories'''
                  podLogs:
                    description: PodLogs serves the newest log lines of pods.
                    properties:
                      container:
                        description: |-
                          Container is a container's name. It takes parameters. The default is the one that the
                          pod's kubectl.kubernetes.io/default-container annotation names, and else all.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: must hold only lower-case letters, digits, '-',
                            '.' and $(parameter)
                          rule: self.matches('^([-.a-z0-9]|[$][(][A-Za-z_][A-Za-z0-9_]*[)])+$')
                      exclude:
                        description: Exclude drops the lines in which this RE2 expression
                          matches, after redaction.
                        maxLength: 1024
                        type: string
                      include:
                        description: Include keeps only the lines in which this RE2
                          expression matches, after redaction.
                        maxLength: 1024
                        type: string
                      name:
                        description: |-
                          Name is a pod's name. It takes parameters. Beside Selector or Workload it means "this pod,
                          if it belongs".
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: must hold only lower-case letters, digits, '-',
                            '.' and $(parameter)
                          rule: self.matches('^([-.a-z0-9]|[$][(][A-Za-z_][A-Za-z0-9_]*[)])+$')
                      previous:
                        description: Previous serves the log of the container's run
                          before its last restart.
                        type: boolean
                      queries:
                        description: |-
                          Queries lets the tool query_logs look at all that the kubelet still has, within the fields
                          above but for TailLines and Previous. By default it sees only what a read serves.
                        enum:
                        - Enabled
                        - Disabled
                        type: string
                      selector:
                        description: Selector chooses pods by their labels.
                        properties:
                          matchExpressions:
                            description: matchExpressions is a list of label selector
                              requirements. The requirements are ANDed.
                            items:
                              description: |-
                                A label selector requirement is a selector that contains values, a key, and an operator that
                                relates the key and values.
                              properties:
                                key:
                                  description: key is the label key that the selector
                                    applies to.
                                  type: string
                                operator:
                                  description: |-
                                    operator represents a key's relationship to a set of values.
                                    Valid operators are In, NotIn, Exists and DoesNotExist.
                                  type: string
                                values:
                                  description: |-
                                    values is an array of string values. If the operator is In or NotIn,
                                    the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                    the values array must be empty. This array is replaced during a strategic
                                    merge patch.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: |-
                              matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                              map is equivalent to an element of matchExpressions, whose key field is "key", the
                              operator is "In", and the values array contains only "value". The requirements are ANDed.
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                        x-kubernetes-validations:
                        - message: must hold matchLabels or matchExpressions
                          rule: (has(self.matchLabels) && size(self.matchLabels) >
                            0) || (has(self.matchExpressions) && size(self.matchExpressions)
                            > 0)
                      since:
                        description: Since leaves out lines older than this, such
                          as 15m.
                        maxLength: 32
                        pattern: ^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$
                        type: string
                        x-kubernetes-validations:
                        - message: must be at least 1s
                          rule: duration(self) >= duration('1s')
                      tailLines:
                        description: TailLines is how many of the newest lines are
                          served, after the filters. The default is 200.
                        format: int32
                        maximum: 100000
                        minimum: 1
                        type: integer
                      timestamps:
                        description: Timestamps starts each line with the time at
                          which it was written.
                        type: boolean
                      workload:
                        description: Workload chooses the pods of a workload.
                        properties:
                          kind:
                            description: |-
                              Kind is Deployment, StatefulSet, DaemonSet, CronJob, Job, Pod or one of Kinds, in any letter
                              case. It takes parameters.
                            maxLength: 80
                            type: string
                          kinds:
                            description: Kinds are custom resources that are the workloads
                              of the pods that they control.
                            items:
                              description: CustomKind names a namespaced custom resource.
                              properties:
                                apiVersion:
                                  description: APIVersion is the group and version,
                                    such as cert-manager.io/v1.
                                  maxLength: 317
                                  pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?/)?[a-z][-a-z0-9]*$
                                  type: string
                                kind:
                                  description: |-
                                    Kind is as in a manifest, such as Certificate. It stands for the kind in the URIs of workloads. The
                                    default is the kind of a well-known custom resource, and otherwise Resource.
                                  maxLength: 63
                                  pattern: ^[A-Za-z][-A-Za-z0-9]*$
                                  type: string
                                resource:
                                  description: Resource is the plural, lower-case
                                    name that RBAC uses, such as certificates.
                                  maxLength: 63
                                  pattern: ^[a-z][-a-z0-9]*$
                                  type: string
                              required:
                              - apiVersion
                              - resource
                              type: object
                              x-kubernetes-validations:
                              - fieldPath: .apiVersion
                                message: must be a group and version, such as cert-manager.io/v1
                                rule: self.apiVersion.contains('/')
                              - fieldPath: .resource
                                message: histories are served only by the changes
                                  source
                                rule: '!self.apiVersion.startsWith(''mcpres.dev/'')
                                  || self.resource != ''mcphistories'''
                            maxItems: 16
                            type: array
                            x-kubernetes-list-type: atomic
                          name:
                            description: Name is the workload's name. It takes parameters.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: must hold only lower-case letters, digits,
                                '-', '.' and $(parameter)
                              rule: self.matches('^([-.a-z0-9]|[$][(][A-Za-z_][A-Za-z0-9_]*[)])+$')
                          selector:
                            description: Selector allows only the workloads with these
                              labels.
                            properties:
                              matchExpressions:
                                description: matchExpressions is a list of label selector
                                  requirements. The requirements are ANDed.
                                items:
                                  description: |-
                                    A label selector requirement is a selector that contains values, a key, and an operator that
                                    relates the key and values.
                                  properties:
                                    key:
                                      description: key is the label key that the selector
                                        applies to.
                                      type: string
                                    operator:
                                      description: |-
                                        operator represents a key's relationship to a set of values.
                                        Valid operators are In, NotIn, Exists and DoesNotExist.
                                      type: string
                                    values:
                                      description: |-
                                        values is an array of string values. If the operator is In or NotIn,
                                        the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                        the values array must be empty. This array is replaced during a strategic
                                        merge patch.
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  required:
                                  - key
                                  - operator
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                              matchLabels:
                                additionalProperties:
                                  type: string
                                description: |-
                                  matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                  map is equivalent to an element of matchExpressions, whose key field is "key", the
                                  operator is "In", and the values array contains only "value". The requirements are ANDed.
                                type: object
                            type: object
                            x-kubernetes-map-type: atomic
                        required:
                        - kind
                        - name
                        type: object
                        x-kubernetes-validations:
                        - fieldPath: .kind
                          message: must be Deployment, StatefulSet, DaemonSet, CronJob,
                            Job, Pod or $(parameter)
                          rule: has(self.kinds) || self.kind.matches('^((?i:deployment|statefulset|daemonset|cronjob|job|pod)|[$][(][A-Za-z_][A-Za-z0-9_]*[)])$')
                    type: object
                    x-kubernetes-validations:
                    - message: one of name, selector and workload must be set
                      rule: has(self.name) || has(self.selector) || has(self.workload)
                    - message: selector and workload exclude each other
                      rule: '!(has(self.selector) && has(self.workload))'
                  problems:
                    description: Problems serves what is wrong in the namespace.
                    properties:
                      include:
                        description: Include names what is shown in addition.
                        items:
                          description: Extra is something that a source shows only
                            if it is told to. A source that has no such part ignores
                            it.
                          enum:
                          - dependencies
                          - rbac
                          - metrics
                          - releases
                          - problems
                          - lastlogs
                          - cluster
                          - operators
                          type: string
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: set
                      kinds:
                        description: Kinds are custom resources whose conditions count
                          too. One that controls pods is their workload.
                        items:
                          description: CustomKind names a namespaced custom resource.
                          properties:
                            apiVersion:
                              description: APIVersion is the group and version, such
                                as cert-manager.io/v1.
                              maxLength: 317
                              pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?/)?[a-z][-a-z0-9]*$
                              type: string
                            kind:
                              description: |-
                                Kind is as in a manifest, such as Certificate. It stands for the kind in the URIs of workloads. The
                                default is the kind of a well-known custom resource, and otherwise Resource.
                              maxLength: 63
                              pattern: ^[A-Za-z][-A-Za-z0-9]*$
                              type: string
                            resource:
                              description: Resource is the plural, lower-case name
                                that RBAC uses, such as certificates.
                              maxLength: 63
                              pattern: ^[a-z][-a-z0-9]*$
                              type: string
                          required:
                          - apiVersion
                          - resource
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .apiVersion
                            message: must be a group and version, such as cert-manager.io/v1
                            rule: self.apiVersion.contains('/')
                          - fieldPath: .resource
                            message: histories are served only by the changes source
                            rule: '!self.apiVersion.startsWith(''mcpres.dev/'') ||
                              self.resource != ''mcphistories'''
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: atomic
                      omit:
                        description: Omit names what is neither read nor shown.
                        items:
                          description: Part is something that a source can be told
                            to leave out. A source that has no such part ignores it.
                          enum:
                          - logs
                          - events
                          - configmaps
                          - secrets
                          - changes
                          - template
                          - usage
                          type: string
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: set
                      selector:
                        description: Selector keeps only the objects with these labels,
                          and what belongs to them.
                        properties:
                          matchExpressions:
                            description: matchExpressions is a list of label selector
                              requirements. The requirements are ANDed.
                            items:
                              description: |-
                                A label selector requirement is a selector that contains values, a key, and an operator that
                                relates the key and values.
                              properties:
                                key:
                                  description: key is the label key that the selector
                                    applies to.
                                  type: string
                                operator:
                                  description: |-
                                    operator represents a key's relationship to a set of values.
                                    Valid operators are In, NotIn, Exists and DoesNotExist.
                                  type: string
                                values:
                                  description: |-
                                    values is an array of string values. If the operator is In or NotIn,
                                    the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                    the values array must be empty. This array is replaced during a strategic
                                    merge patch.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: |-
                              matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                              map is equivalent to an element of matchExpressions, whose key field is "key", the
                              operator is "In", and the values array contains only "value". The requirements are ANDed.
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                    type: object
                  secret:
                    description: Secret serves the shape of a Secret, never its values.
                    properties:
                      name:
                        description: Name is the Secret's name. It takes parameters.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: must hold only lower-case letters, digits, '-',
                            '.' and $(parameter)
                          rule: self.matches('^([-.a-z0-9]|[$][(][A-Za-z_][A-Za-z0-9_]*[)])+$')
                      selector:
                        description: Selector serves the named Secret only while it
                          has these labels.
                        properties:
                          matchExpressions:
                            description: matchExpressions is a list of label selector
                              requirements. The requirements are ANDed.
                            items:
                              description: |-
                                A label selector requirement is a selector that contains values, a key, and an operator that
                                relates the key and values.
                              properties:
                                key:
                                  description: key is the label key that the selector
                                    applies to.
                                  type: string
                                operator:
                                  description: |-
                                    operator represents a key's relationship to a set of values.
                                    Valid operators are In, NotIn, Exists and DoesNotExist.
                                  type: string
                                values:
                                  description: |-
                                    values is an array of string values. If the operator is In or NotIn,
                                    the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                    the values array must be empty. This array is replaced during a strategic
                                    merge patch.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: |-
                              matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                              map is equivalent to an element of matchExpressions, whose key field is "key", the
                              operator is "In", and the values array contains only "value". The requirements are ANDed.
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                        x-kubernetes-validations:
                        - message: must hold matchLabels or matchExpressions
                          rule: (has(self.matchLabels) && size(self.matchLabels) >
                            0) || (has(self.matchExpressions) && size(self.matchExpressions)
                            > 0)
                    required:
                    - name
                    type: object
                  sql:
                    description: SQL serves the rows of a read-only query.
                    properties:
                      args:
                        description: Args are bound to the statement's placeholders.
                          They take parameters.
                        items:
                          maxLength: 1024
                          type: string
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      format:
                        description: Format is json (the default), xml, text, or a
                          parameter that holds one of them.
                        maxLength: 66
                        type: string
                        x-kubernetes-validations:
                        - message: must be json, xml, text or $(parameter)
                          rule: self.matches('^(json|xml|text|[$][(][A-Za-z_][A-Za-z0-9_]*[)])$')
                      maxRows:
                        description: MaxRows is how many rows are served at most.
                          The default is 100.
                        format: int32
                        maximum: 100000
                        minimum: 1
                        type: integer
                      pollInterval:
                        description: PollInterval is how often the query runs while
                          subscribed. The default is 5s.
                        maxLength: 32
                        pattern: ^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$
                        type: string
                        x-kubernetes-validations:
                        - message: must be at least 1s
                          rule: duration(self) >= duration('1s')
                      postgres:
                        description: Postgres is a PostgreSQL database.
                        properties:
                          ca:
                            description: CA verifies the server.
                            properties:
                              configMapKeyRef:
                                description: ConfigMapKeyRef is a key of a ConfigMap.
                                properties:
                                  key:
                                    description: Key is the key in the object's data.
                                    maxLength: 253
                                    pattern: ^[-._A-Za-z0-9]+$
                                    type: string
                                  name:
                                    description: Name is the object's name.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                    type: string
                                required:
                                - key
                                - name
                                type: object
                              secretKeyRef:
                                description: SecretKeyRef is a key of a Secret.
                                properties:
                                  key:
                                    description: Key is the key in the object's data.
                                    maxLength: 253
                                    pattern: ^[-._A-Za-z0-9]+$
                                    type: string
                                  name:
                                    description: Name is the object's name.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                    type: string
                                required:
                                - key
                                - name
                                type: object
                            type: object
                            x-kubernetes-validations:
                            - message: exactly one of configMapKeyRef and secretKeyRef
                                must be set
                              rule: has(self.configMapKeyRef) != has(self.secretKeyRef)
                          database:
                            description: Database is the database's name.
                            maxLength: 63
                            minLength: 1
                            type: string
                          host:
                            description: Host is the server's name or address. It
                              must be granted to this namespace.
                            maxLength: 253
                            pattern: ^[-.:A-Za-z0-9]+$
                            type: string
                          port:
                            description: Port is the server's port. The default is
                              5432.
                            format: int32
                            maximum: 65535
                            minimum: 1
                            type: integer
                          secretRef:
                            description: |-
                              SecretRef is a Secret with the keys username and password, for a role that is no superuser.
                              It must name the host in the annotation mcpres.dev/allowed-hosts.
                            properties:
                              name:
                                description: Name is the object's name.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                type: string
                            required:
                            - name
                            type: object
                          sslMode:
                            description: SSLMode has the meaning that libpq gives
                              it. The default is require.
                            enum:
                            - disable
                            - require
                            - verify-ca
                            - verify-full
                            type: string
                        required:
                        - database
                        - host
                        - secretRef
                        type: object
                      query:
                        description: |-
                          Query is the statement, with $1, $2 and so on for Args. Only a parameter with an enum may
                          stand in it, and is quoted as an identifier.
                        maxLength: 16384
                        minLength: 1
                        type: string
                      sqlite:
                        description: SQLite is a database file on a granted volume.
                        properties:
                          path:
                            description: Path is the file's path in the volume. It
                              takes no parameters.
                            maxLength: 1024
                            minLength: 1
                            type: string
                            x-kubernetes-validations:
                            - message: must be relative to the volume, with no '..'
                              rule: '!self.matches(''^/|(^|/)[.][.](/|$)'')'
                          volume:
                            description: Volume is the name of a volume that is granted
                              to this namespace.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                        required:
                        - path
                        - volume
                        type: object
                      timeout:
                        description: Timeout bounds connecting and the query. The
                          default is 5s.
                        maxLength: 32
                        pattern: ^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$
                        type: string
                        x-kubernetes-validations:
                        - message: must be more than 0s and at most 1m
                          rule: duration(self) > duration('0s') && duration(self)
                            <= duration('1m')
                    required:
                    - query
                    type: object
                    x-kubernetes-validations:
                    - message: exactly one of postgres and sqlite must be set
                      rule: has(self.postgres) != has(self.sqlite)
                  symptoms:
                    description: Symptoms serves the errors and slow requests in the
                      namespace's logs, and what is behind them.
                    properties:
                      include:
                        description: Include names what is shown in addition.
                        items:
                          description: Extra is something that a source shows only
                            if it is told to. A source that has no such part ignores
                            it.
                          enum:
                          - dependencies
                          - rbac
                          - metrics
                          - releases
                          - problems
                          - lastlogs
                          - cluster
                          - operators
                          type: string
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: set
                      kinds:
                        description: Kinds are custom resources that own pods, such
                          as Argo's Rollouts.
                        items:
                          description: CustomKind names a namespaced custom resource.
                          properties:
                            apiVersion:
                              description: APIVersion is the group and version, such
                                as cert-manager.io/v1.
                              maxLength: 317
                              pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?/)?[a-z][-a-z0-9]*$
                              type: string
                            kind:
                              description: |-
                                Kind is as in a manifest, such as Certificate. It stands for the kind in the URIs of workloads. The
                                default is the kind of a well-known custom resource, and otherwise Resource.
                              maxLength: 63
                              pattern: ^[A-Za-z][-A-Za-z0-9]*$
                              type: string
                            resource:
                              description: Resource is the plural, lower-case name
                                that RBAC uses, such as certificates.
                              maxLength: 63
                              pattern: ^[a-z][-a-z0-9]*$
                              type: string
                          required:
                          - apiVersion
                          - resource
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .apiVersion
                            message: must be a group and version, such as cert-manager.io/v1
                            rule: self.apiVersion.contains('/')
                          - fieldPath: .resource
                            message: histories are served only by the changes source
                            rule: '!self.apiVersion.startsWith(''mcpres.dev/'') ||
                              self.resource != ''mcphistories'''
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: atomic
                      omit:
                        description: Omit names what is neither read nor shown.
                        items:
                          description: Part is something that a source can be told
                            to leave out. A source that has no such part ignores it.
                          enum:
                          - logs
                          - events
                          - configmaps
                          - secrets
                          - changes
                          - template
                          - usage
                          type: string
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: set
                      selector:
                        description: Selector keeps only the objects with these labels,
                          and what belongs to them.
                        properties:
                          matchExpressions:
                            description: matchExpressions is a list of label selector
                              requirements. The requirements are ANDed.
                            items:
                              description: |-
                                A label selector requirement is a selector that contains values, a key, and an operator that
                                relates the key and values.
                              properties:
                                key:
                                  description: key is the label key that the selector
                                    applies to.
                                  type: string
                                operator:
                                  description: |-
                                    operator represents a key's relationship to a set of values.
                                    Valid operators are In, NotIn, Exists and DoesNotExist.
                                  type: string
                                values:
                                  description: |-
                                    values is an array of string values. If the operator is In or NotIn,
                                    the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                    the values array must be empty. This array is replaced during a strategic
                                    merge patch.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: |-
                              matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                              map is equivalent to an element of matchExpressions, whose key field is "key", the
                              operator is "In", and the values array contains only "value". The requirements are ANDed.
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                    type: object
                  workload:
                    description: Workload serves what explains the state of a workload.
                    properties:
                      include:
                        description: Include names what is shown in addition.
                        items:
                          description: Extra is something that a source shows only
                            if it is told to. A source that has no such part ignores
                            it.
                          enum:
                          - dependencies
                          - rbac
                          - metrics
                          - releases
                          - problems
                          - lastlogs
                          - cluster
                          - operators
                          type: string
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: set
                      kind:
                        description: |-
                          Kind is deployment, statefulset, daemonset, cronjob, job, pod or one of Kinds, in any letter
                          case. It takes parameters.
                        maxLength: 80
                        type: string
                      kinds:
                        description: Kinds are custom resources that are the workloads
                          of the pods that they control, or routes to a workload.
                        items:
                          description: CustomKind names a namespaced custom resource.
                          properties:
                            apiVersion:
                              description: APIVersion is the group and version, such
                                as cert-manager.io/v1.
                              maxLength: 317
                              pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?/)?[a-z][-a-z0-9]*$
                              type: string
                            kind:
                              description: |-
                                Kind is as in a manifest, such as Certificate. It stands for the kind in the URIs of workloads. The
                                default is the kind of a well-known custom resource, and otherwise Resource.
                              maxLength: 63
                              pattern: ^[A-Za-z][-A-Za-z0-9]*$
                              type: string
                            resource:
                              description: Resource is the plural, lower-case name
                                that RBAC uses, such as certificates.
                              maxLength: 63
                              pattern: ^[a-z][-a-z0-9]*$
                              type: string
                          required:
                          - apiVersion
                          - resource
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .apiVersion
                            message: must be a group and version, such as cert-manager.io/v1
                            rule: self.apiVersion.contains('/')
                          - fieldPath: .resource
                            message: histories are served only by the changes source
                            rule: '!self.apiVersion.startsWith(''mcpres.dev/'') ||
                              self.resource != ''mcphistories'''
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: atomic
                      name:
                        description: Name is the workload's name. It takes parameters.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: must hold only lower-case letters, digits, '-',
                            '.' and $(parameter)
                          rule: self.matches('^([-.a-z0-9]|[$][(][A-Za-z_][A-Za-z0-9_]*[)])+$')
                      omit:
                        description: Omit names what is neither read nor shown.
                        items:
                          description: Part is something that a source can be told
                            to leave out. A source that has no such part ignores it.
                          enum:
                          - logs
                          - events
                          - configmaps
                          - secrets
                          - changes
                          - template
                          - usage
                          type: string
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: set
                      selector:
                        description: Selector allows only the workloads with these
                          labels.
                        properties:
                          matchExpressions:
                            description: matchExpressions is a list of label selector
                              requirements. The requirements are ANDed.
                            items:
                              description: |-
                                A label selector requirement is a selector that contains values, a key, and an operator that
                                relates the key and values.
                              properties:
                                key:
                                  description: key is the label key that the selector
                                    applies to.
                                  type: string
                                operator:
                                  description: |-
                                    operator represents a key's relationship to a set of values.
                                    Valid operators are In, NotIn, Exists and DoesNotExist.
                                  type: string
                                values:
                                  description: |-
                                    values is an array of string values. If the operator is In or NotIn,
                                    the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                    the values array must be empty. This array is replaced during a strategic
                                    merge patch.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: |-
                              matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                              map is equivalent to an element of matchExpressions, whose key field is "key", the
                              operator is "In", and the values array contains only "value". The requirements are ANDed.
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                    required:
                    - kind
                    - name
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .kind
                      message: must be Deployment, StatefulSet, DaemonSet, CronJob,
                        Job, Pod or $(parameter)
                      rule: has(self.kinds) || self.kind.matches('^((?i:deployment|statefulset|daemonset|cronjob|job|pod)|[$][(][A-Za-z_][A-Za-z0-9_]*[)])$')
                type: object
                x-kubernetes-validations:
                - message: exactly one of configMap, secret, podLogs, object, events,
                    inline, file, http, sql, problems, workload, changes, symptoms
                    and metrics must be set
                  rule: '[has(self.configMap), has(self.secret), has(self.podLogs),
                    has(self.object), has(self.events), has(self.inline), has(self.file),
                    has(self.http), has(self.sql), has(self.problems), has(self.workload),
                    has(self.changes), has(self.symptoms), has(self.metrics)].exists_one(set,
                    set)'
              suspend:
                description: Suspend stops serving the content. The McpResource keeps
                  its URI meanwhile.
                type: boolean
              title:
                description: Title is a short name for people.
                maxLength: 256
                type: string
              uri:
                description: |-
                  URI is the address under which clients read the content. It may hold `{name}` variables
                  anywhere after the scheme, and one `{+name}`, which may span `/`, at its end.
                  The default is `mcp://<namespace>/<name>`.
                maxLength: 2048
                type: string
                x-kubernetes-validations:
                - message: must be a URI such as config://shop/settings, whose scheme
                    holds only letters, digits, '+', '-' and '.'
                  rule: self.matches('^[A-Za-z][A-Za-z0-9+.-]*:.')
                - message: must not hold white space or control characters; write
                    a space as %20
                  rule: '!self.matches(''[[:space:][:cntrl:]]'')'
                - message: variables are written {name}, or {+name} once at the very
                    end; a name holds letters, digits and '_'
                  rule: self.matches('^([^{}]|[{][A-Za-z_][A-Za-z0-9_]*[}])*([{][+][A-Za-z_][A-Za-z0-9_]*[}])?$')
              view:
                description: |-
                  View chooses between the content itself (the default) and, for configMap and file, a JSON
                  index of the keys or files.
                enum:
                - Content
                - Index
                type: string
            required:
            - source
            type: object
            x-kubernetes-validations:
            - fieldPath: .parameters
              message: every parameter must be a {variable} of spec.uri
              rule: '!has(self.parameters) || self.parameters.all(p, has(self.uri)
                && (self.uri.contains(''{'' + p.name + ''}'') || self.uri.contains(''{+''
                + p.name + ''}'')))'
            - fieldPath: .view
              message: 'view: Index needs a configMap or file source'
              rule: '!has(self.view) || self.view != ''Index'' || has(self.source.configMap)
                || has(self.source.file)'
            - fieldPath: .view
              message: 'view: Index lists every key, so source.configMap.key must
                not be set'
              rule: '!has(self.view) || self.view != ''Index'' || !has(self.source.configMap)
                || !has(self.source.configMap.key)'
            - fieldPath: .source.file
              message: 'path is required, except with view: Index'
              rule: '!has(self.source.file) || has(self.source.file.path) || (has(self.view)
                && self.view == ''Index'')'
          status:
            description: Status says whether it is being served, and if not, why.
            properties:
              claimedAt:
                description: ClaimedAt is when the URI was claimed. Of two claims
                  on one URI, the older wins.
                format: date-time
                type: string
              conditions:
                description: |-
                  Conditions are Accepted, ResolvedRefs and Ready, and where they apply Stalled, Stale, Recording
                  and PrometheusConfigured.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              optIn:
                description: OptIn is set while the namespace is not served, and may
                  opt in by itself.
                properties:
                  clusterRoles:
                    description: ClusterRoles are the roles to bind. The first opts
                      in, and the others let the operator show more.
                    items:
                      maxLength: 253
                      type: string
                    maxItems: 8
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                  serviceAccountName:
                    description: ServiceAccountName is the name of that account, to
                      which the roles are bound.
                    maxLength: 253
                    type: string
                  serviceAccountNamespace:
                    description: ServiceAccountNamespace is the namespace of the operator's
                      ServiceAccount.
                    maxLength: 63
                    type: string
                required:
                - clusterRoles
                - serviceAccountName
                - serviceAccountNamespace
                type: object
              sourceType:
                description: SourceType is the field of spec.source that is set.
                maxLength: 63
                type: string
              uri:
                description: URI is spec.uri, or its default.
                maxLength: 2048
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
