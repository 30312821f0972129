processor:
  ignoreTypes: ["List$"]
  ignoreFields: ["^TypeMeta$", "^ObjectMeta$"]
render:
  kubernetesVersion: "1.34"
