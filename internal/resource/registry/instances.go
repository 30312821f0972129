package registry

import (
	"context"
	"slices"
	"strings"

	"github.com/mcpres/mcpres/internal/source"
)

// Instance is a concrete URI that exists now.
type Instance struct {
	URI      string
	MIMEType string
}

// valueSet holds a value for each of a template's variables, or "" where the source gave none. It takes
// a fraction of the memory of a source.Params.
type valueSet []string

// valueSets converts what a source listed, leaving out what is out of bounds. The result is sorted, so
// that every replica cuts it at the same place.
func (e *Entry) valueSets(ctx context.Context, listed []source.Params) []valueSet {
	sets := make([]valueSet, 0, len(listed))
	for _, params := range listed {
		if e.outOfBounds(ctx, params) {
			continue
		}
		set := make(valueSet, len(e.bounds))
		for i := range set {
			set[i] = params[e.bounds[i].Name]
		}
		sets = append(sets, set)
	}
	slices.SortFunc(sets, slices.Compare)
	return sets
}

// choices returns the values that a variable takes in a set's instances.
func (e *Entry) choices(set valueSet, variable int) []string {
	if set[variable] != "" {
		return set[variable : variable+1]
	}
	return e.bounds[variable].suggestions()
}

// combinations counts a set's instances without making them, as far as one over MaxInstances.
func (e *Entry) combinations(set valueSet) int {
	count := 1
	for variable := range set {
		count = min(count*len(e.choices(set, variable)), MaxInstances+1)
	}
	return count
}

func (e *Entry) demand(sets []valueSet) (d demand) {
	if len(sets) == 0 {
		return d
	}
	longest := make(valueSet, len(e.bounds))
	for _, set := range sets {
		// A set with no instance is still kept, for completions.
		d.instances += max(e.combinations(set), 1)
		for variable := range set {
			for _, value := range e.choices(set, variable) {
				if len(value) > len(longest[variable]) {
					longest[variable] = value
				}
			}
		}
	}
	d.uriBytes = len(e.Template.Expand(e.paramsOf(longest)))
	return d
}

func (e *Entry) paramsOf(set valueSet) source.Params {
	params := make(source.Params, len(set))
	for i, value := range set {
		params[e.bounds[i].Name] = value
	}
	return params
}

// instances returns the sorted URIs of the sets' first combinations. The limit counts those tried, not
// those that give a URI, so it bounds the work too.
func (e *Entry) instances(ctx context.Context, sets []valueSet, limit int) (instances []Instance) {
	params := source.Params{}
	for _, set := range sets {
		count := min(e.combinations(set), limit)
		limit -= count
		for n := 0; n < count && ctx.Err() == nil; n++ {
			// The choices are the digits of n, with the last variable's changing fastest.
			for variable, rest := len(set)-1, n; variable >= 0; variable-- {
				choices := e.choices(set, variable)
				params[e.bounds[variable].Name], rest = choices[rest%len(choices)], rest/len(choices)
			}
			if uri := e.Template.URIOf(params); uri != "" {
				instances = append(instances, Instance{URI: uri, MIMEType: e.MIMEType(params)})
			}
		}
	}
	slices.SortFunc(instances, func(a, b Instance) int { return strings.Compare(a.URI, b.URI) })
	return slices.Compact(instances)
}

// Values returns, in order, the values that a variable may take now, given those already chosen.
// A value is left out if another entry owns every URI that it would give.
func (r *Registry) Values(e *Entry, variable string, chosen map[string]string) []string {
	names := e.Template.Variables()
	at := slices.Index(names, variable)
	if at < 0 {
		return nil
	}
	r.mu.RLock()
	sets := e.listing.sets
	r.mu.RUnlock()

	var values []string
	if !slices.ContainsFunc(sets, func(set valueSet) bool { return set[at] != "" }) {
		values = slices.Clone(e.bounds[at].suggestions())
	}
	for _, set := range sets {
		fits := set[at] != ""
		for i, name := range names {
			fits = fits && (i == at || set[i] == "" || chosen[name] == "" || set[i] == chosen[name])
		}
		if fits && (slices.Contains(set, "") || r.owns(e, e.Template.Expand(e.paramsOf(set)))) {
			values = append(values, set[at])
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}
