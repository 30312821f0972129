package dependencies

import (
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Address is a host that some text names.
type Address struct {
	Host string
	// Port is 0 if the text gives none.
	Port int32
}

func (a Address) String() string {
	if a.Port == 0 {
		return a.Host
	}
	return a.Host + ":" + strconv.Itoa(int(a.Port))
}

// confidence is how sure it is that a word is a host.
type confidence uint8

const (
	// possible is any word that could be a host.
	possible confidence = iota
	// likely has a port, or follows a word such as "server". It counts only if there is such a Service.
	likely
	// certain is in a URL, ends as the name of a Service does, or is the value of a key such as DB_HOST.
	certain
)

type candidate struct {
	Address

	confidence confidence
	// lookedUp says that it follows the words by which a resolver names what it could not find.
	lookedUp bool
}

var (
	// userInfo reaches to the last @ of a URL, since passwords are not always escaped.
	userInfo = regexp.MustCompile(`://(?:[^\s/:]*:\S*|[^\s/]*)@`)
	// hostWord has the scheme, the word and the port.
	hostWord = regexp.MustCompile(`(?:([A-Za-z][-+\w]*):///?)?([\w$][-\w.]*)(?::(\d{2,5})\b)?`)
	dnsName  = regexp.MustCompile(`^[a-z]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*$`)
	// A value under a hostKey is a host, and one under a peerKey may be.
	hostKey = regexp.MustCompile(`(?i)(host|hostname|addr)s?$`)
	peerKey = regexp.MustCompile(`(?i)(address|addresse|server|service|svc|url|uri|endpoint|upstream|backend|target|broker|seed|node|peer|master|_pass|^tcp|^udp)s?$`)
	// lookupKey comes before a name in a resolver's error.
	lookupKey = regexp.MustCompile(`^(lookup|ENOTFOUND|EAI_AGAIN)$|UnknownHostException$`)

	schemePorts = map[string]int32{"http": 80, "https": 443, "ws": 80, "wss": 443}
	// What follows these schemes is no host in the network.
	localSchemes = strings.Fields("file unix sqlite sqlite3 s3 s3a gs classpath docker containerd spiffe vault")
	notHosts     = strings.Fields("localhost true false yes no on off none null nil auto default any all")
)

// candidates returns the words of one line that could be hosts. key is the name that the line is the value of.
func candidates(key, line string) (found []candidate) {
	line = userInfo.ReplaceAllString(line, "://")
	end, previous := 0, key
	for _, m := range hostWord.FindAllStringSubmatchIndex(line, -1) {
		part := func(n int) string { return line[max(m[2*n], 0):max(m[2*n+1], 0)] }
		gap, after := line[end:m[0]], line[m[1]:]
		// The items of a list share its key.
		if gap != "," || end == 0 {
			key = previous
		}
		end, previous = m[1], part(2)
		scheme, word := strings.ToLower(part(1)), strings.TrimRight(part(2), ".")
		inPath, isKey := scheme == "" && strings.HasSuffix(gap, "/"), strings.HasPrefix(after, "=") || strings.HasPrefix(after, `":`)
		// A variable may stand for a part of the name.
		inTemplate := strings.HasPrefix(after, "$") || strings.HasPrefix(after, "{") || strings.HasSuffix(gap, "}") || strings.HasSuffix(gap, ")") ||
			strings.HasPrefix(after, "}") && strings.Contains(line, "${")
		if inPath || isKey || inTemplate || slices.Contains(localSchemes, scheme) || !isHost(word) {
			continue
		}
		c := candidate{Address: Address{Host: word, Port: schemePorts[scheme]}, lookedUp: lookupKey.MatchString(key)}
		port, err := strconv.ParseUint(part(3), 10, 16)
		if err == nil {
			c.Port = int32(port)
		}
		// A shell's $(hostname) is a command, and nothing is assigned to it.
		if c.confidence = weigh(key, word, gap != " " && !strings.HasPrefix(gap, ")"), err == nil); scheme != "" || c.lookedUp {
			c.confidence = certain
		}
		found = append(found, c)
	}
	return found
}

// weigh takes whether the word is assigned to the key, rather than just following it as in a sentence.
func weigh(key, word string, assigned, hasPort bool) confidence {
	isHostKey := hostKey.MatchString(key)
	switch isPeer := isHostKey || peerKey.MatchString(key); {
	case slices.Contains(strings.Split(word, ".")[1:], "svc"), isHostKey && assigned, isPeer && hasPort:
		return certain
	case isPeer, hasPort:
		return likely
	}
	return possible
}

func isHost(word string) bool {
	if ip, err := netip.ParseAddr(word); err == nil {
		return !ip.IsLoopback() && !ip.IsUnspecified()
	}
	return len(word) <= 253 && dnsName.MatchString(word) && !slices.Contains(notHosts, word)
}

func isIP(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}

// topLevel are the last labels by which a short name is taken to be outside the cluster.
var topLevel = strings.Fields("com org net io co gov edu info cloud local internal example invalid")

// inCluster returns the Service and the namespace that a host would name from inside a pod. The namespace
// is "" for the pod's own. Both are "" for a host outside the cluster.
func inCluster(host string) (service, namespace string) {
	labels := strings.Split(host, ".")
	switch svc := slices.Index(labels, "svc"); {
	case svc >= 2:
		return labels[svc-2], labels[svc-1]
	case len(labels) == 1:
		return host, ""
	case isIP(host), len(labels) > 3, len(labels[len(labels)-1]) == 2 && len(labels) > 2, slices.Contains(topLevel, labels[len(labels)-1]):
		return "", ""
	}
	// Of three labels, the first is a pod of a headless Service.
	return labels[len(labels)-2], labels[len(labels)-1]
}
