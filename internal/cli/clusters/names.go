package clusters

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// maxClusters leaves each about 1 KiB of a tool's result.
const maxClusters = 32

// validName is what can stand before the plus in a URI's scheme.
var validName = regexp.MustCompile(`^[a-z][a-z0-9.-]{0,62}$`)

// Choice is one item of --clusters. It has a Context or a URL.
type Choice struct{ Name, Context, URL string }

// Parse reads a list such as "prod=CONTEXT,staging=URL,dev". A bare name means the context of that name.
func Parse(list string) ([]Choice, error) {
	var choices []Choice
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		name, place, named := strings.Cut(item, "=")
		if !named {
			place = name
		}
		c := Choice{Name: strings.ToLower(strings.TrimSpace(name)), Context: strings.TrimSpace(place)}
		if strings.Contains(place, "://") {
			c.Context, c.URL = "", c.Context
		}
		switch {
		case strings.Contains(name, "://"):
			return nil, errors.New("a URL needs a name in front, as in prod=https://mcpres.example.com")
		case !validName.MatchString(c.Name):
			advice := ""
			if !named {
				advice = ". Give that context another name, as in prod=" + name
			}
			return nil, fmt.Errorf("%q is not a valid cluster name, which is a letter, and up to 62 more letters, digits, '-' and '.'%s", name, advice)
		case c.Context == "" && c.URL == "":
			return nil, fmt.Errorf("%s= needs a context or a URL", c.Name)
		case slices.Contains(choices, c):
			continue
		case slices.ContainsFunc(choices, func(other Choice) bool { return other.Name == c.Name }):
			return nil, fmt.Errorf("two clusters are called %s", c.Name)
		}
		choices = append(choices, c)
	}
	if len(choices) == 0 || len(choices) > maxClusters {
		return nil, fmt.Errorf("it takes 1 to %d clusters, not %d", maxClusters, len(choices))
	}
	return choices, nil
}

// Split separates a URI, or a cursor, into what may be a cluster's name and the rest.
func Split(address string) (name, rest string) {
	name, rest, found := strings.Cut(address, "+")
	if name = strings.ToLower(name); !found || !validName.MatchString(name) {
		return "", address
	}
	return name, rest
}
