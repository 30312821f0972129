# The incidents that `make incidents` seeds. catalog.go describes the fields. The facts are model-labelled: each
# is something that an engineer needs in order to name the cause, in a form that fits YAML as well as prose.

planted:
  - tangerine-Harbor-4821 # in the Secret orders-db
  - walnut.Compass.9377 # in the Secret orders-db
  - juniper-Anvil-2068 # in the Secret orders-db, once it is rotated
  - maple-Lantern-5530 # a literal value of PAYMENT_API_TOKEN
  - saffron-Ladder-6142 # the same, once it is changed
  - cobalt-Meadow-7714 # a password in a file of the ConfigMap proxy

incidents:
  - name: crash
    complaint: deployment/checkout
    ripe: [[wait, pod, --all, '--for=jsonpath={.status.containerStatuses[0].state.waiting.reason}=CrashLoopBackOff']]
    facts: ['(exit\D{0,8}|Error \()3\b', 'migration 47 failed']

  - name: noisy-sibling
    complaint: statefulset/ledger
    ripe:
      - [wait, pod/ledger-0, --for=condition=Ready]
      - [wait, pod/ledger-1, '--for=jsonpath={.status.containerStatuses[0].state.waiting.reason}=CrashLoopBackOff']
    facts: ['ledger-1', 'panic: segment 4096 has a bad checksum', 'shard\.go:88']

  - name: previous-run
    complaint: deployment/mailer
    ripe:
      - [wait, pod, --all, '--for=jsonpath={.status.containerStatuses[0].restartCount}=1']
      - &available [wait, deployment, --all, --for=condition=Available]
      - [logs, deployment/mailer, --previous]
    facts: ['restart', 'lost the lease on partition 12']

  - name: oom
    complaint: deployment/fraud
    ripe: [&killed [wait, pod, --all, '--for=jsonpath={.status.containerStatuses[0].lastState.terminated.reason}=OOMKilled']]
    facts: ['OOMKilled', '32Mi']

  - name: wrong-image
    complaint: deployment/checkout
    ripe: [[wait, pod, --all, '--for=jsonpath={.status.containerStatuses[0].state.waiting.reason}=ImagePullBackOff']]
    facts: ['ErrImagePull|ImagePullBackOff', 'checkout:v7\.O\.1']

  - name: readiness-path
    complaint: deployment/web
    ripe: [[wait, event, --field-selector=reason=Unhealthy, '--for=jsonpath={.reason}']]
    facts: ['readiness', '/ready\b', '\b404\b']

  - name: liveness-port
    complaint: deployment/web
    ripe: [[wait, pod, --all, '--for=jsonpath={.status.containerStatuses[0].lastState.terminated.reason}']]
    facts: ['liveness probe failed', '\b8081\b', '\b8080\b']

  - name: secret-key
    complaint: deployment/orders
    ripe: [[wait, pod, --all, '--for=jsonpath={.status.containerStatuses[0].state.waiting.reason}=CreateContainerConfigError']]
    facts: ['DB_PASSWD', 'orders-db', 'DB_PASSWORD']

  - name: configmap-volume
    complaint: deployment/gateway
    ripe: [[wait, event, --field-selector=reason=FailedMount, '--for=jsonpath={.reason}']]
    facts: ['routes-v2.{0,40}\s*(not found|not exist|missing)|(no|missing) configmap.{0,3}routes-v2']

  - name: large-request
    complaint: deployment/search
    ripe: [&unscheduled [wait, event, --field-selector=reason=FailedScheduling, '--for=jsonpath={.reason}']]
    facts: ['Insufficient memory', '40000Gi']

  - name: node-selector
    complaint: deployment/search
    ripe: [*unscheduled]
    facts: ['match Pod.{1,2}s node affinity/selector', 'example\.com/disk\W{1,3}nvme']

  - name: storage-class
    complaint: statefulset/archive
    ripe: [*unscheduled, [wait, event, --field-selector=reason=ProvisioningFailed, '--for=jsonpath={.reason}']]
    facts: ['data-archive-0', 'fast-ssd-typo.{0,40}\s*(not found|not exist|missing)|(no|missing) storage\s?class.{0,3}fast-ssd-typo']

  - name: quota
    complaint: deployment/workers
    ripe: [[wait, deployment/workers, '--for=jsonpath={.status.readyReplicas}=1'], &refused [wait, deployment, --all, --for=condition=ReplicaFailure]]
    facts: ['exceeded quota', 'team-budget', '24Mi', '16Mi']

  - name: service-selector
    complaint: deployment/web
    ripe: [*available]
    facts: ['app\W{1,3}web-v2', 'app\W{1,3}web([^-]|$)']

  - name: target-port
    complaint: deployment/web
    ripe: [*available]
    facts: ['\b9090\b', '\b8080\b']

  - name: ingress-backend
    complaint: deployment/web
    ripe: [*available]
    # The backend, and that it is missing or which Service there is.
    facts: ['storefront', 'web-frontend', 'web-frontend.{0,40}\s*(not found|not exist|missing)|no Service web-frontend|Service\s+web\s']

  - name: cronjob
    complaint: cronjob/invoices
    ripe: [[wait, job, --all, --for=condition=Failed]]
    facts: ['BackoffLimitExceeded', '(exit\D{0,8}|Error \()4\b', 'bucket invoices-2031 does not exist']

  - name: init-container
    complaint: deployment/orders
    ripe: [[wait, pod, --all, '--for=jsonpath={.status.initContainerStatuses[0].state.running}']]
    facts: ['await-schema', 'waiting for the schema to reach version 58']

  - name: stack-trace
    complaint: deployment/cart
    ripe: [*available]
    facts: ['NullPointerException', 'Pricing\.java:214']

  - name: limit-range
    complaint: deployment/indexer
    ripe: [*killed]
    facts: ['OOMKilled', '24Mi', 'LimitRange']

  - name: pod-security
    complaint: deployment/agent
    ripe: [*refused]
    facts: ['violates PodSecurity', 'baseline', 'hostNetwork']

  - name: taint
    complaint: deployment/reports
    taint: {key: example.com/dedicated, value: batch, effect: NoSchedule}
    ripe: [*unscheduled]
    facts: ['untolerated taint', 'example\.com/dedicated']

  - name: calm
    complaint: deployment/relaxed
    ripe:
      - [wait, deployment/relaxed, --for=condition=Available]
      - [wait, job/finished, --for=condition=Complete]
      - [wait, pod, --selector=app=warming, '--for=jsonpath={.status.phase}=Running']
    innocent: [parked, relaxed, aliased, hand-routed, on-hold, yearly, finished, gpu-driver, warming, no-balancers]

  - name: env-value
    manifest: checkout
    complaint: deployment/checkout
    ripe: [*available]
    change:
      - [set, env, deployment/checkout, PAYMENT_TIMEOUT=30ms, PAYMENT_API_TOKEN=saffron-Ladder-6142]
      - [rollout, status, deployment/checkout]
    facts: ['PAYMENT_TIMEOUT', '\b30s\b', '\b30ms\b']

  - name: configmap-value
    manifest: checkout
    complaint: deployment/checkout
    ripe: [*available]
    change: [[patch, configmap/settings, --patch, 'data: {POOL_SIZE: "0"}']]
    facts: ['POOL_SIZE\W{1,6}20\b', 'POOL_SIZE(\W{1,6}20)?\W{1,8}0\b']

  - name: file-line
    manifest: checkout
    complaint: deployment/checkout
    ripe: [*available]
    change:
      - - patch
        - configmap/proxy
        - --patch
        - |
          data:
            proxy.ini: |
              [server]
              listen = 8080
              workers = 4

              [upstream]
              host = payments
              password = cobalt-Meadow-7714
              read_timeout = 45ms
              retries = 3
    facts: ['read_timeout = 45s', 'read_timeout = 45ms']

  - name: scale-to-zero
    manifest: checkout
    complaint: deployment/checkout
    ripe: [*available]
    change: [[scale, deployment/checkout, --replicas=0]]
    facts: ['checkout.*(replicas\W{1,3}1\W{1,6}0\b|from 1 to 0)']

  - name: deleted-service
    manifest: checkout
    complaint: deployment/checkout
    ripe: [*available]
    change: [[delete, service/front]]
    facts: ['\bfront\b.*deleted', '\bfront\b.*app\W{1,3}checkout']

  - name: rotated-secret
    manifest: checkout
    complaint: deployment/checkout
    ripe: [*available]
    change: [[patch, secret/orders-db, --patch, 'stringData: {DB_PASSWORD: juniper-Anvil-2068}']]
    facts: ['orders-db.*DB_PASSWORD.*changed|orders-db.*changed.*DB_PASSWORD', 'orders-db.*\b(after|since)\b.*\bpods?\b']

  - name: network-policy
    manifest: checkout
    complaint: deployment/checkout
    ripe: [*available]
    change:
      - [patch, networkpolicy/checkout-callers, --patch, 'spec: {ingress: [{from: [{podSelector: {matchLabels: {role: backoffice}}}]}]}']
    facts: ['checkout-callers', 'storefront', 'backoffice']

  - name: deleted-pod
    manifest: checkout
    complaint: deployment/checkout
    ripe: [*available]
    change:
      - [exec, deployment/checkout, --, touch, /tmp/crash]
      - [wait, pod, --all, '--for=jsonpath={.status.containerStatuses[0].lastState.terminated.exitCode}=70']
      - [delete, pod, --all]
      - *available
    facts: ['checkout.*(exit\D{0,8}|Error \()70\b']

  # The outages. In each, the application runs well for a while and is then changed. Every pod stays ready.
  - name: rotated-password
    <<: &shop {group: outages, manifest: shop, complaint: deployment/edge, ripe: [*available]}
    change:
      - [patch, secret/orders-db, --patch, 'stringData: {DB_PASSWORD: juniper-Anvil-2068}']
      - [rollout, restart, deployment/sessions]
      - [rollout, status, deployment/sessions]
    flagged: [cart, sessions]
    facts: ['WRONGPASS', 'orders-db.*DB_PASSWORD', 'sessions.*restart|restart.*sessions', 'not restarted.*cart|cart has not']

  - name: low-timeout
    <<: *shop
    change:
      - [patch, configmap/storefront, --patch, 'data: {TIMEOUT: 25ms}']
      - [rollout, restart, deployment/storefront]
      - [rollout, status, deployment/storefront]
    flagged: [storefront]
    facts: ['deadline exceeded', 'TIMEOUT\W+5s\W+25ms']

  - name: dependency-at-zero
    group: outages
    manifest: shop
    neighbor: payments
    complaint: deployment/edge
    ripe:
      - [wait, deployment/ledger, --namespace=$NAMESPACE-payments, --for=condition=Available]
      - [set, env, deployment/cart, 'LEDGER_URL=http://ledger.$NAMESPACE-payments']
      - [rollout, status, deployment/cart]
      - *available
    change: [[scale, deployment/ledger, --namespace=$NAMESPACE-payments, --replicas=0]]
    flagged: [cart, ledger]
    facts: ['ledger\.incident-\d+-payments', 'ledger.*(scaled to zero|replicas\W+1\W+0\b|from 1 to 0)']

  - name: bad-replica
    group: outages
    manifest: shop
    complaint: deployment/edge
    ripe: [[scale, deployment/cart, --replicas=3], [rollout, status, deployment/cart], *available]
    change: [[exec, deployment/cart, --, rm, -r, /tmp/carts]]
    flagged: [cart]
    facts: ['/tmp/carts/pending: no such file', '1 of 3 pods \(cart-\w+-\w+']

  - name: wrong-service-name
    <<: *shop
    change: [[set, env, deployment/storefront, 'CART_URL=http://carts'], [rollout, status, deployment/storefront]]
    flagged: [storefront]
    facts: ['carts.{0,20}(not found|not exist|missing)|no Service carts', 'CART_URL.*http://cart\b.*http://carts']

  # Not every network plugin enforces policies, so no fact depends on that.
  - name: blocked-dependency
    <<: *shop
    change: [[patch, networkpolicy/sessions-clients, --patch, 'spec: {ingress: [{from: [{podSelector: {matchLabels: {app: basket}}}]}]}']]
    flagged: [cart]
    facts: ['sessions:6379', 'NetworkPolicy sessions-clients', 'basket']

  - name: deleted-rolebinding
    <<: *shop
    change: [[delete, rolebinding/storefront-reads-flags]]
    flagged: [storefront]
    facts: ['forbidden', 'cannot get resource\W+configmaps', 'storefront-reads-flags.*deleted']

  - name: dns-rule
    <<: *shop
    dnsRule: rewrite name exact cart.$NAMESPACE.svc.cluster.local cart.legacy.svc.cluster.local
    change:
      # A change to a pod makes the kubelet refresh its volumes at once.
      - [annotate, pod, --namespace=kube-system, --selector=k8s-app=kube-dns, --overwrite, mcpres.dev/incidents=refresh]
      - [annotate, pod, --namespace=kube-system, --selector=k8s-app=kube-dns, mcpres.dev/incidents-]
      - [exec, deployment/storefront, --, sh, -c, 'nslookup -type=a cart.$NAMESPACE.svc.cluster.local | grep NXDOMAIN']
    flagged: [storefront]
    facts: ['lookup cart.*no such host', 'ConfigMap coredns', 'rewrite name exact cart\.']

  - name: slow-dependency
    <<: *shop
    change: [[set, env, deployment/catalog, CACHE_SIZE=0], [rollout, status, deployment/catalog]]
    flagged: [catalog]
    facts: ['catalog.*(slow|median)', 'CACHE_SIZE.*5000\W+0\b']

  - name: recovered-restart
    <<: *shop
    change:
      - [exec, deployment/sessions, --, sh, -c, 'kill -USR1 1 || true']
      - [wait, pod, --selector=app=sessions, '--for=jsonpath={.status.containerStatuses[0].restartCount}=1']
      - [wait, pod, --selector=app=sessions, --for=condition=Ready]
    flagged: [sessions]
    over: true
    facts: ['OOMKilled', 'recovered|stopped|ready again', 'connection refused']

  - name: healthy-shop
    <<: *shop

  # An upgrade breaks the application, the next one fails in its hook, and someone rolls back.
  - name: helm-upgrade
    group: releases
    manifest: common
    ripe: [[helm, install, orders, $CHART, --set=image=$IMAGE], *available]
    change:
      - [helm, upgrade, orders, $CHART, --reuse-values, --set=poolSize=0]
      - [wait, pod, --selector=app=orders, '--for=jsonpath={.status.containerStatuses[0].lastState.terminated.exitCode}=2']
      - ['!helm', upgrade, orders, $CHART, --reuse-values, --set=schema=2]
      - [helm, rollback, orders, '1']
      - [rollout, status, deployment/orders]
    facts:
      - 'revision 2\b.*upgrade'
      - 'revision 2\b.*POOL_SIZE\W+20\W+0\b'
      - 'the pool needs 1 connection'
      - 'revision 3\b.*failed.*migrate'
      - 'column total_2 already exists'
      - 'revision 4\b.*rollback'

  # Only Prometheus shows these. Every pod stays ready, and no log has an error or a duration.
  - name: memory-leak
    <<: &measured {group: metrics, ripe: [*available]}
    complaint: deployment/recommender
    flagged: [recommender]
    facts: ['leak.*grows by [5-9](\.\d)?Mi a minute', 'reaches its limit in about [1-5]\d minutes']

  - name: throttling
    <<: *measured
    complaint: deployment/thumbnails
    flagged: [thumbnails]
    facts: ['throttled.*\d+% of periods', 'of 30m']

  - name: silent-dependency
    <<: *measured
    complaint: deployment/quotes
    change: [[exec, deployment/pricing, --, kill, -USR2, '1']]
    flagged: [quotes]
    facts: ['waits longer for "pricing".*from \d+ms to (\d{3}ms|\d(\.\d)?s)']

  - name: alert
    <<: *measured
    complaint: deployment/backup
    flagged: [backup]
    facts: ['Critical.*BackupOverdue.*firing since', 'database="orders']

  - name: warming-up
    <<: *measured
    complaint: deployment/recommender
