image: busybox
poolSize: 20
# The schema version that the hook migrates to. Only 1 works.
schema: 1
