package kindtest

// WatchWith replaces Watches and Proxy with ones that have only these permissions, each a Role's rule in
// YAML, separated by commas.
func (n *Namespace) WatchWith(rules string) {
	n.t.Helper()
	n.Apply(`
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: limited}
rules: [`+rules+`]`, `
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: limited}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: limited}
subjects: [{kind: ServiceAccount, name: limited}]`)
	config, err := Cluster.ServiceAccountConfig(n.t.Context(), n.Name, "limited")
	if err != nil {
		n.t.Fatal(err)
	}
	n.WatchAs(config)
}
