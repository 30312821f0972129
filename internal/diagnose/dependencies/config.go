package dependencies

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/redact"
)

const (
	// maxMentions is how many hosts are kept of one object.
	maxMentions = 256
	// maxLine is the longest line that is searched. Longer ones are data, such as a dashboard.
	maxLine = 4 << 10
)

// Mention is a host in an env value, an argument or a ConfigMap.
type Mention struct {
	candidate

	// name is that of the variable or the key, and "" for an argument.
	name string
	// text is what holds the host. The host is shown only if redaction leaves it in there.
	text redact.Raw
}

// Config is what a pod's spec says about its calls.
type Config struct {
	mentions []Mention
	// configMaps has the keys that the pod uses of each ConfigMap. "" stands for all.
	configMaps     map[string][]string
	hostNetwork    bool
	serviceAccount string
}

// ConfigMaps returns the names of those that the pod uses, sorted.
func (c *Config) ConfigMaps() []string { return slices.Sorted(maps.Keys(c.configMaps)) }

// ServiceAccount returns the name of the pod's.
func (c *Config) ServiceAccount() string { return c.serviceAccount }

// WithoutValues returns the Config without the hosts in env values and arguments.
func (c *Config) WithoutValues() *Config {
	rest := *c
	rest.mentions = nil
	return &rest
}

// ReadPod returns the Config of a pod, and about how many bytes it takes. configMaps has the keys that it uses of each.
func ReadPod(spec *corev1.PodSpec, configMaps map[string][]string) (*Config, int) {
	var found finder
	for _, container := range slices.Concat(spec.Containers, spec.InitContainers) {
		values := map[string]string{}
		for _, env := range container.Env {
			if env.ValueFrom == nil {
				values[env.Name] = expand(env.Value, values)
			}
		}
		found.addValues(values)
		// A flag may be in one item and its value in the next.
		found.add("", expand(strings.Join(slices.Concat(container.Command, container.Args), " "), values), values)
	}
	return &Config{
		mentions: found.mentions, configMaps: configMaps, hostNetwork: spec.HostNetwork, serviceAccount: cmp.Or(spec.ServiceAccountName, "default"),
	}, found.size
}

var variable = regexp.MustCompile(`\$\([-.\w]+\)`)

// expand replaces $(NAME) as the kubelet does, except by a credential or by a value too long for an address.
func expand(text string, values map[string]string) string {
	return variable.ReplaceAllStringFunc(text, func(reference string) string {
		name := reference[2 : len(reference)-1]
		if value, ok := values[name]; ok && len(value) <= 256 && !redact.IsSensitiveName(name) {
			return value
		}
		return reference
	})
}

// ReadConfigMap returns the hosts in a ConfigMap's data, and about how many bytes they take.
func ReadConfigMap(data map[string]string) ([]Mention, int) {
	var found finder
	found.addValues(data)
	return found.mentions, found.size
}

type finder struct {
	mentions []Mention
	size     int
}

func (f *finder) addValues(values map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !redact.IsSensitiveName(name) {
			f.add(name, values[name], values)
		}
	}
}

var (
	// upstreamBlock gives a name to a group of servers in nginx's configuration.
	upstreamBlock = regexp.MustCompile(`\bupstream\s+(\S+)\s*\{`)
	// ownAddress is a key whose value is the program's own address, or that of those who call it.
	ownAddress = regexp.MustCompile(`(?i)(listen|bind|advertise|allowed|origin|cors|no_proxy|public|redirect|^hostname$)`)
)

// add searches one value. siblings are the values beside it, of which one may be its port.
func (f *finder) add(name, value string, siblings map[string]string) {
	if ownAddress.MatchString(name) {
		return
	}
	groups := xslices.Map(upstreamBlock.FindAllStringSubmatch(value, -1), func(block []string) string { return block[1] })
	key, isFile := name, strings.Contains(strings.TrimSpace(value), "\n")
	if isFile {
		key = ""
	}
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); len(line) > maxLine || strings.HasPrefix(line, "#") || strings.HasPrefix(line, "//") {
			continue
		}
		text := line
		if key != "" {
			text = key + "=" + line
		}
		for _, c := range candidates(key, line) {
			// Files are full of links to schemas and manuals.
			service, _ := inCluster(c.Host)
			if c.confidence == possible || isFile && service == "" || len(f.mentions) == maxMentions ||
				slices.Contains(groups, c.Host) && !strings.Contains(line, "server "+c.Host) {
				continue
			}
			c.Host, c.Port = strings.Clone(c.Host), cmp.Or(c.Port, siblingPort(key, siblings))
			f.mentions, f.size = append(f.mentions, Mention{c, name, redact.NewRaw(strings.Clone(text))}), f.size+len(text)+128
		}
	}
}

// siblingPort returns the value of DB_PORT for DB_HOST, or 0.
func siblingPort(key string, values map[string]string) int32 {
	for host, port := range map[string]string{"HOST": "PORT", "host": "port", "Host": "Port"} {
		if prefix, ok := strings.CutSuffix(key, host); ok && prefix != "" {
			if number, err := strconv.ParseUint(strings.TrimSpace(values[prefix+port]), 10, 16); err == nil {
				return int32(number)
			}
		}
	}
	return 0
}
