package history

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/mcpres/mcpres/internal/diagnose/history/diff"
	"github.com/mcpres/mcpres/internal/report"
)

// The JSON of the types in this file is the stored format. A field may be added if older releases
// can do without it. Anything else needs a new number in format.go.

// history is what readers are shown of one namespace. Resources are written as in deployments.apps.
type history struct {
	identity

	// Owners are the changes McpResources that may read it. Orphaned is when the leader found that there is none.
	Owners   []types.UID `json:"owners"`
	Orphaned time.Time   `json:"orphaned,omitzero"`
	// PlatformOwners are those with include: [cluster]. A release that does not know it must not take them for
	// Owners, since it would show them the whole namespace.
	PlatformOwners []types.UID `json:"platformOwners,omitempty"`

	// Since is when recording began, and Through when it was last known to be going on.
	Since   time.Time `json:"since"`
	Through time.Time `json:"through"`
	// Entries are in the order of their times.
	Entries []entry `json:"entries"`

	// Gaps are the latest spans in which nothing watched.
	Gaps []gap `json:"gaps,omitempty"`
	// Dropped says for each resource what was dropped to stay within the limits.
	Dropped map[string]dropped `json:"dropped,omitempty"`
	// Unread says since when each resource could not be watched.
	Unread map[string]time.Time `json:"unread,omitempty"`
	// Started says when recording began for the resources for which that was after Since.
	Started map[string]time.Time `json:"joined,omitempty"`
	// NeedOperators are the well-known resources that only an McpResource with include: [operators] may show.
	NeedOperators []string `json:"needOperators,omitempty"`
	// Untracked says that the namespace has had more than maxObjects.
	Untracked bool `json:"untracked,omitempty"`
	// NoValues says that values are not recorded, because those of the Secrets are not known.
	NoValues bool `json:"blind,omitempty"`

	// Rules counts the changes to the set of redact.patterns. Patterns holds a fingerprint of each
	// that is in force, with the count at which it came.
	Rules    int            `json:"rules,omitempty"`
	Patterns map[string]int `json:"patterns,omitempty"`
}

type entry struct {
	// Time is when it happened, unless After is set: then it happened between the two.
	Time  time.Time `json:"time"`
	After time.Time `json:"after,omitzero"`

	Action   report.Action `json:"action"`
	Resource string        `json:"resource"`
	Kind     string        `json:"kind"`
	Name     string        `json:"name,omitempty"`
	// By is the field manager.
	By string `json:"by,omitempty"`
	// CronJob is the name of the one that a Job was started from by hand.
	CronJob string `json:"cronJob,omitempty"`
	// Labels are the object's. One that the change itself touched counts as redacted.
	Labels map[string]string `json:"labels,omitempty"`
	// Selects is the selector that a Service had.
	Selects map[string]string `json:"selects,omitempty"`

	// Changes are the fields of an edit, or describe what was created or deleted. More did not fit.
	Changes []diff.Change `json:"changes,omitempty"`
	More    int           `json:"more,omitempty"`
	// Unsure says that values may have changed that could not be compared.
	Unsure bool                 `json:"unsure,omitempty"`
	End    *report.ContainerEnd `json:"end,omitempty"`

	// Owner is the custom resource that a pod belongs to. Only a reader of its kind sees the entry as the owner's.
	Owner *owner `json:"owner,omitempty"`
	// Accounts are the ServiceAccounts that a Role or RoleBinding applied to.
	Accounts []string `json:"accounts,omitempty"`
	// These are shown only with their extras.
	Log     *lastLog     `json:"log,omitempty"`
	Helm    *helmPart    `json:"helm,omitempty"`
	Release *release     `json:"release,omitempty"`
	Problem *problemSpan `json:"problem,omitempty"`

	// Count, if set, is how many like entries this one stands for. It shows the last, and First is
	// the time of the first.
	Count int       `json:"count,omitempty"`
	First time.Time `json:"first,omitzero"`
	// Rules is history.Rules at the time of recording.
	Rules int `json:"rules,omitempty"`

	size int // of its JSON, or 0 if not measured yet
}

// start is the earliest time that the entry may be about.
func (e *entry) start() time.Time { return earliest(cmp.Or(e.First, e.Time), cmp.Or(e.After, e.Time)) }

// lasted reports whether the entry is about this time, or a later one.
func (e *entry) lasted(until time.Time) bool {
	if e.Problem != nil {
		return e.Problem.Ended.IsZero() || !e.Problem.Ended.Before(until)
	}
	return !e.Time.Before(until)
}

type owner struct {
	Resource string `json:"resource"`
	Kind     string `json:"kind"`
	Name     string `json:"name"`
}

type gap struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

type dropped struct {
	Count int `json:"count"`
	// Until is the time of the newest entry that was dropped.
	Until time.Time `json:"until"`
}

// baseline is the state of the objects after the last entry. It is stored in the same write as the
// history, so the next leader finds exactly the differences that have no entry yet.
type baseline struct {
	// Objects holds, by resource and then by the end of their UID, all objects of the resources that
	// are known.
	Objects map[string]map[string]*diff.Snapshot `json:"objects"`
	// Ends holds, for each pod that has any, the IDs of the ends that have an entry.
	Ends map[string][]string `json:"ends,omitempty"`
	// Problems holds those that are open, each with the kinds that could not be read when it was last seen.
	// It is nil until problems have been looked for.
	Problems map[string][]string `json:"problems,omitzero"`
}

// addGap joins gaps that overlap. Past maxGaps it joins the two oldest, which claims less, not more.
func (h *history) addGap(g gap) {
	for last := len(h.Gaps) - 1; last >= 0 && !g.From.After(h.Gaps[last].To); last-- {
		g, h.Gaps = h.Gaps[last].join(g), h.Gaps[:last]
	}
	if h.Gaps = append(h.Gaps, g); len(h.Gaps) > maxGaps {
		h.Gaps = slices.Replace(h.Gaps, 0, 2, h.Gaps[0].join(h.Gaps[1]))
	}
}

func (g gap) join(later gap) gap {
	return gap{From: earliest(g.From, later.From), To: latest(g.To, later.To)}
}

// setPatterns records which patterns are in force from now on.
func (h *history) setPatterns(patterns []string) {
	inForce := map[string]int{}
	for _, pattern := range patterns {
		since, known := h.Patterns[fingerprint(pattern)]
		if !known {
			since = h.Rules + 1
		}
		inForce[fingerprint(pattern)] = since
	}
	if !maps.Equal(inForce, h.Patterns) {
		h.Rules, h.Patterns = h.Rules+1, inForce
	}
}

// redactedWith reports whether these patterns saw the whole of the values in an entry.
func (h *history) redactedWith(e *entry, fingerprints []string) bool {
	return !slices.ContainsFunc(fingerprints, func(fingerprint string) bool {
		since, known := h.Patterns[fingerprint]
		return !known || since > e.Rules
	})
}

func shareAny(a, b []types.UID) bool {
	return slices.ContainsFunc(a, func(uid types.UID) bool { return slices.Contains(b, uid) })
}

func earliest(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }
func latest(a, b time.Time) time.Time   { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }
