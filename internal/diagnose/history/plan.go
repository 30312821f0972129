package history

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/diagnose/history/diff"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/redact"
)

// builtIn are the kinds that every history covers.
var builtIn = kube.With(kube.Recorded)

var pods = resourceOf(kube.Pod)

// rbacKinds are those of include: [rbac].
var rbacKinds = kube.Kinds{kube.Role, kube.RoleBinding}

// These take the place of a resource in the entries of an extra. No McpResource can name them in its kinds,
// so a release that does not know the extra shows none of those entries.
const (
	releases = "helm/releases"
	problems = "mcpres/problems"
)

// resourceOf is how a history names a kind. It has no version, so that a custom kind can move to another.
func resourceOf(kind kube.Kind) string {
	if kind.Is(ofPlatform) {
		return platformPrefix + kind.Resource.GroupResource().String()
	}
	return kind.Resource.GroupResource().String()
}

// scope is what an McpResource shows of a history.
type scope struct {
	kinds kube.Kinds
	// platform says that it shows the platform, and nothing else.
	platform bool
	// These are the extras that it includes, and does not take back by what it omits.
	releases, problems, lastLogs, operators bool
}

// scopeOf works out a scope. The Name of a custom kind is empty. With an error, the scope has no custom kinds.
func scopeOf(custom []v1alpha1.CustomKind, omit []v1alpha1.Part, include []v1alpha1.Extra, grants Grants) (s scope, err error) {
	if s.platform = slices.Contains(include, v1alpha1.ExtraCluster); s.platform {
		s.kinds = platformKinds(grants)
	} else {
		s.kinds = slices.Clone(builtIn)
		if slices.Contains(include, v1alpha1.ExtraRBAC) {
			s.kinds = append(s.kinds, rbacKinds...)
		}
		s.kinds, err = withCustom(s.kinds, custom)
		s.releases = slices.Contains(include, v1alpha1.ExtraReleases) && !slices.Contains(omit, v1alpha1.PartSecrets)
		s.lastLogs = slices.Contains(include, v1alpha1.ExtraLastLogs) && !slices.Contains(omit, v1alpha1.PartLogs)
		s.problems, s.operators = slices.Contains(include, v1alpha1.ExtraProblems), slices.Contains(include, v1alpha1.ExtraOperators)
	}
	s.kinds = slices.DeleteFunc(s.kinds, func(kind kube.Kind) bool {
		return kind == kube.Secret && slices.Contains(omit, v1alpha1.PartSecrets) ||
			unmarked(kind) == kube.ConfigMap && slices.Contains(omit, v1alpha1.PartConfigMaps)
	})
	return s, err
}

func withCustom(kinds kube.Kinds, custom []v1alpha1.CustomKind) (kube.Kinds, error) {
	all := kinds
	for _, kind := range custom {
		version, err := schema.ParseGroupVersion(kind.APIVersion)
		resource := version.WithResource(strings.ToLower(kind.Resource))
		switch {
		case err != nil || version.Group == "" || strings.Contains(kind.Resource, "/"):
			return kinds, failure.Errorf(v1alpha1.ReasonInvalidParameter, "spec.source.changes.kinds: write a group and version, such as cert-manager.io/v1")
		case resource.GroupResource() == histories.Resource.GroupResource():
			return kinds, failure.Errorf(v1alpha1.ReasonInvalidParameter, "spec.source.changes.kinds: McpHistories hold other namespaces' changes, and are never served")
		}
		all = withKind(all, kube.Kind{Resource: resource})
	}
	return all, nil
}

func withKind(kinds kube.Kinds, kind kube.Kind) kube.Kinds {
	if covers(kinds, resourceOf(kind)) {
		return kinds
	}
	return append(kinds, kind)
}

func without(kinds kube.Kinds, kind kube.Kind) kube.Kinds {
	return slices.DeleteFunc(slices.Clone(kinds), func(other kube.Kind) bool { return other == kind })
}

func covers(kinds kube.Kinds, resource string) bool {
	return slices.ContainsFunc(kinds, func(kind kube.Kind) bool { return resourceOf(kind) == resource })
}

// plan is what a namespace's changes McpResources ask for together. The one history holds what any
// of them may show, and nothing that a pattern of any of them hides. Each reader narrows it further.
type plan struct {
	owners []types.UID
	// platformOwners are those of them that show the platform.
	platformOwners []types.UID
	kinds          kube.Kinds
	patterns       []string
	// env and messages say that plain env values and termination messages are recorded.
	env, messages      bool
	releases, lastLogs bool
	// The well-known kinds among kinds, as named with include: [operators] and without it.
	withOperators, withoutOperators kube.Kinds
	// problems is nil unless they are recorded.
	problems *v1alpha1.ProblemsSource
	// selected holds what selectors name, as key and as key=value.
	selected map[string]bool
}

// planOf takes McpResources in a fixed order. A suspended one counts like any other.
func planOf(resources []*v1alpha1.McpResource, grants Grants) plan {
	p := plan{selected: map[string]bool{}}
	for _, resource := range resources {
		source := resource.Spec.Source.Changes
		p.owners = append(p.owners, resource.UID)
		p.addSource(resource.UID, source, grants)
		if rules := resource.Spec.Redact; rules != nil {
			p.patterns = append(p.patterns, rules.Patterns...)
			p.env = p.env || rules.Env == v1alpha1.EnvSensitive
		}
		if source.Selector == nil {
			continue
		}
		for key, value := range source.Selector.MatchLabels {
			p.selected[key], p.selected[key+"="+value] = true, true
		}
		for _, expression := range source.Selector.MatchExpressions {
			p.selected[expression.Key] = true
			for _, value := range expression.Values {
				p.selected[expression.Key+"="+value] = true
			}
		}
	}
	slices.Sort(p.patterns)
	p.patterns = slices.Compact(p.patterns)
	return p
}

func (p *plan) addSource(owner types.UID, source *v1alpha1.ChangesSource, grants Grants) {
	s, err := scopeOf(source.Kinds, source.Omit, source.Include, grants) // Its own status names the fault.
	for _, kind := range s.kinds {
		switch p.kinds = withKind(p.kinds, kind); {
		case !kind.IsWellKnown():
		case s.operators:
			p.withOperators = withKind(p.withOperators, kind)
		default:
			p.withoutOperators = withKind(p.withoutOperators, kind)
		}
	}
	if s.platform {
		p.platformOwners = append(p.platformOwners, owner)
		return
	}
	p.messages = p.messages || !slices.Contains(source.Omit, v1alpha1.PartLogs)
	p.releases, p.lastLogs = p.releases || s.releases, p.lastLogs || s.lastLogs
	if !s.problems || err != nil {
		return
	}
	if p.problems == nil {
		p.problems = &v1alpha1.ProblemsSource{Omit: slices.Clone(source.Omit)}
	}
	p.problems.Kinds = append(p.problems.Kinds, source.Kinds...)
	for extra, included := range map[v1alpha1.Extra]bool{v1alpha1.ExtraReleases: s.releases, v1alpha1.ExtraOperators: s.operators} {
		if included {
			p.problems.Include = union(p.problems.Include, []v1alpha1.Extra{extra})
		}
	}
	p.problems.Omit = slices.DeleteFunc(p.problems.Omit, func(part v1alpha1.Part) bool { return !slices.Contains(source.Omit, part) })
}

// watched returns the kinds to watch. Secrets are always among them, for removeCutValues, and so are pods.
func (p plan) watched() kube.Kinds {
	kinds := kube.Kinds{kube.Secret}
	for _, kind := range p.kinds {
		kinds = withKind(kinds, kind)
	}
	return withKind(kinds, kube.Pod)
}

// records reports whether the plan covers a resource, or what takes the place of one.
func (p plan) records(resource string) bool {
	return covers(p.kinds, resource) || resource == releases && p.releases || resource == problems && p.problems != nil
}

// rules always include the built-in ones, since what is stored outlasts a spec that turns them off.
func (p plan) rules() (diff.Rules, error) {
	redactor, err := redact.New(true, p.patterns)
	if err != nil {
		return diff.Rules{}, failure.Errorf(v1alpha1.ReasonInvalidPattern,
			"the redact.patterns of this namespace's changes McpResources are invalid, or too large together; recording goes on once they are corrected")
	}
	return diff.Rules{Names: redactor, Values: redactor, Env: p.env, Releases: p.releases, Selected: p.selected}, nil
}

func fingerprint(pattern string) string {
	sum := sha256.Sum256([]byte(pattern))
	return hex.EncodeToString(sum[:8])
}
