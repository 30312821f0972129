package dependencies

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/redact"
)

// Call is a host that a workload's configuration or errors name.
type Call struct {
	Address

	// Origin says where the configuration names it, such as "env CART_URL". It is "" if only an error does.
	Origin string
	// ConfigMap is the one that names it, if any.
	ConfigMap string
	// Name and Namespace are those of the Service that the host stands for, whether or not that exists.
	// They are "" for a host outside the cluster.
	Name, Namespace string
	// Service is set if it is in the caller's namespace, and exists.
	Service *Service
}

// Backends returns the workloads that the call leads to.
func (c Call) Backends() []*Workload {
	if c.Service == nil {
		return nil
	}
	return c.Service.Backends
}

// SameTarget reports whether two calls lead to the same place.
func (c Call) SameTarget(other Call) bool {
	return c.Name == other.Name && c.Namespace == other.Namespace && (c.Name != "" || c.Host == other.Host) &&
		(c.Port == other.Port || c.Port == 0 || other.Port == 0)
}

// Configure sets a workload's calls from its Config, and from the hosts in ConfigMaps by their names. It
// leaves out a host that the redactor would hide where it stands.
func (t *Topology) Configure(w *Workload, config *Config, configMaps map[string][]Mention, redactor *redact.Redactor) {
	w.Calls, w.HostNetwork, w.ServiceAccount = nil, config.hostNetwork, config.serviceAccount
	add := func(m Mention, origin, configMap string) {
		call, ok := t.resolve(w, m.candidate)
		if !ok {
			return
		}
		if text, _ := redactor.Show(m.text); strings.Contains(userInfo.ReplaceAllString(text, "://"), m.Host) {
			call.Origin, call.ConfigMap = origin, configMap
			w.Calls = addCall(w.Calls, call)
		}
	}
	for _, m := range config.mentions {
		if m.name == "" {
			add(m, "its arguments", "")
		} else {
			add(m, "env "+m.name, "")
		}
	}
	for _, name := range config.ConfigMaps() {
		for _, m := range configMaps[name] {
			if keys := config.configMaps[name]; slices.Contains(keys, "") || slices.Contains(keys, m.name) {
				add(m, "ConfigMap "+name+" key "+m.name, name)
			}
		}
	}
}

func addCall(calls []Call, call Call) []Call {
	if i := slices.IndexFunc(calls, call.SameTarget); i >= 0 {
		calls[i].Port = cmp.Or(calls[i].Port, call.Port)
		return calls
	}
	return append(calls, call)
}

// resolve reports false for a word that is probably no host, and for the workload's own Services.
func (t *Topology) resolve(w *Workload, c candidate) (Call, bool) {
	call := Call{Address: c.Address}
	if isIP(c.Host) {
		if call.Service, call.Port = t.serviceAt(c.Address); call.Service == nil {
			return call, c.confidence == certain && c.Port != 0
		}
		call.Host = call.Service.Name
	}
	call.Name, call.Namespace = inCluster(call.Host)
	// web-0.web is a pod of a headless Service.
	if headless := t.Service(call.Namespace); headless != nil && headless.Spec.ClusterIP == corev1.ClusterIPNone && strings.Count(call.Host, ".") == 1 &&
		strings.ContainsAny(call.Name, "0123456789") {
		call.Name, call.Namespace = headless.Name, ""
	}
	if call.Name == "" || call.Namespace != "" && call.Namespace != t.Namespace {
		return call, c.confidence == certain
	}
	call.Namespace, call.Service = t.Namespace, t.Service(call.Name)
	switch s := call.Service; {
	case s == nil:
		return call, c.confidence == certain
	case s.Hidden && len(s.Backends) == 0:
		// A mere word must not tell which Services there are outside the selector.
		return call, c.confidence == certain && !isIP(c.Host)
	case s.Spec.Type == corev1.ServiceTypeExternalName && !s.Hidden:
		call.Name, call.Namespace = inCluster(strings.TrimSuffix(s.Spec.ExternalName, "."))
		if call.Namespace == t.Namespace {
			call.Service = t.Service(call.Name)
		}
	}
	return call, !slices.Equal(call.Backends(), []*Workload{w})
}

// serviceAt returns the Service that has an address, or that leads to it, and the Service's port.
func (t *Topology) serviceAt(a Address) (*Service, int32) {
	for _, s := range t.Services {
		if s.Hidden {
			continue
		}
		if s.Spec.ClusterIP == a.Host {
			return s, a.Port
		}
		// The port tells the pod that was called from the one that called.
		for _, p := range s.Spec.Ports {
			if a.Port != 0 && s.Targets[p.Port].Number == a.Port && slices.ContainsFunc(s.Backends, func(w *Workload) bool { return slices.Contains(w.IPs, a.Host) }) {
				return s, p.Port
			}
		}
	}
	return nil, a.Port
}

var (
	lookupFailure = regexp.MustCompile(`(?i)no such host|server misbehaving|SERVFAIL|NXDOMAIN|not be resolved|not resolve|(failed|unable) to resolve|name resolution|` +
		`name or service not known|host not found|unknown ?host|ENOTFOUND|EAI_AGAIN|getaddrinfo|bad address|translate host name|lookup \S+( on \S+)?: `)
	networkFailure = regexp.MustCompile(`(?i)\bdial|connect|refused|timed? ?out|deadline|unreachable|no route|reset by|upstream|x509|handshake`)
	// requestDetails are what a proxy adds about the request that it was serving.
	requestDetails = regexp.MustCompile(`, (host|referrer): "[^"]*"|, (client|server): [^,]*`)
)

// IsLookupFailure reports whether an error says that a name could not be resolved.
func IsLookupFailure(text string) bool { return lookupFailure.MatchString(text) }

// NamedIn returns the calls that one of a workload's errors names. The text is redacted already.
func (t *Topology) NamedIn(w *Workload, text string) (calls []Call) {
	aboutNetwork := networkFailure.MatchString(text) || IsLookupFailure(text)
	var addresses []Call
	for _, c := range candidates("", requestDetails.ReplaceAllString(text, "")) {
		call, isHost := t.resolve(w, c)
		known := slices.IndexFunc(w.Calls, call.SameTarget)
		switch {
		case c.Port == dnsPort:
		case known >= 0:
			calls = addCall(calls, w.Calls[known])
		case !isHost || c.confidence == possible:
		// A request's Host header and referrer name a caller.
		case slices.ContainsFunc(call.Backends(), func(backend *Workload) bool { return backend.Reaches(w) }):
		case isIP(call.Host):
			addresses = append(addresses, call)
		case call.Service != nil || aboutNetwork && (c.Port != 0 || c.lookedUp):
			calls = addCall(calls, call)
		}
	}
	// An address beside a name is what the name resolved to.
	if calls != nil || addresses == nil || !aboutNetwork {
		return calls
	}
	last := addresses[len(addresses)-1]
	if onPort := xslices.Filter(w.Calls, func(c Call) bool { return c.Namespace != t.Namespace && c.Port == last.Port }); len(onPort) == 1 {
		return onPort
	}
	return []Call{last}
}
