package report

import "time"

// Change is one entry of a namespace's history.
type Change struct {
	// Time is when it happened. If After is set, it happened between the two.
	Time   time.Time `json:"time"`
	After  time.Time `json:"after,omitzero"`
	Object Object    `json:"object"`
	// Resource tells a custom kind from the built-in one of the same name, as in services.serving.knative.dev.
	Resource string `json:"resource,omitempty"`
	Action   Action `json:"action"`
	// By is the field manager, if Kubernetes recorded one.
	By string `json:"by,omitempty"`

	// Fields are those that an edit changed, or describe what was created or deleted. MoreFields did not fit.
	Fields     []FieldChange `json:"fields,omitempty"`
	MoreFields int           `json:"moreFields,omitempty"`
	// Unsure says that the object was written, and has values that could not be compared.
	Unsure bool `json:"unsure,omitempty"`
	// End is set if the Action is Ended.
	End *ContainerEnd `json:"end,omitempty"`
	// LastLines end the log of the container that ended. LogNote says why some or all are missing.
	LastLines []string `json:"lastLines,omitempty"`
	LogNote   string   `json:"logNote,omitempty"`
	// Release is set if the Action is Released, and Problem if it is ProblemBegan.
	Release *Release     `json:"release,omitempty"`
	Problem *ProblemSpan `json:"problem,omitempty"`
	// Helm is set if the object belongs to a Helm release.
	Helm *HelmOrigin `json:"helm,omitempty"`

	// Count, if set, is how many similar changes this one stands for. It is the last of them, and First is
	// the time of the first.
	Count int       `json:"count,omitempty"`
	First time.Time `json:"first,omitzero"`
}

// Action is what happened to an object. Like the types below, it is also stored in histories, so its JSON
// may only be added to.
type Action string

// The actions.
const (
	Created Action = "created"
	Edited  Action = "edited"
	Deleted Action = "deleted"
	// Ended is an abnormal end of one of a workload's containers.
	Ended Action = "ended"
	// Burst stands for changes to objects of one kind that came too fast to keep. It names no object.
	Burst Action = "burst"
	// Released is a revision of a Helm release. Its time is that of its outcome.
	Released Action = "released"
	// ProblemBegan is a problem of the object, which may have ended since.
	ProblemBegan Action = "problem"
)

// FieldChange is the difference in one field.
type FieldChange struct {
	// Path is as in containers[main].image, or is a key of a ConfigMap.
	Path string  `json:"path"`
	Op   FieldOp `json:"op"`
	// Item is the start of Path, if the field was added or removed with a whole item of a list.
	Item string `json:"item,omitempty"`
	// Old and New are the same if only something hidden has changed.
	Old string `json:"old,omitempty"`
	New string `json:"new,omitempty"`
	// Lines take the place of Old and New where the value has several. MoreLines did not fit.
	Lines     []ChangedLine `json:"lines,omitempty"`
	MoreLines int           `json:"moreLines,omitempty"`
	// Note is what the values cannot show.
	Note string `json:"note,omitempty"`
	// Env marks the literal value of an environment variable.
	Env bool `json:"env,omitempty"`
}

// FieldOp is what happened to a field.
type FieldOp string

// The operations on a field.
const (
	FieldAdded   FieldOp = "added"
	FieldRemoved FieldOp = "removed"
	FieldChanged FieldOp = "changed"
)

// ChangedLine is a line that a file has lost or gained.
type ChangedLine struct {
	Added bool `json:"added,omitempty"`
	// Number counts from 1, in the version that has the line.
	Number int    `json:"number"`
	Text   string `json:"text"`
}

// ContainerEnd is an abnormal end of a container, or of a whole pod.
type ContainerEnd struct {
	Pod string `json:"pod"`
	// Container is empty if the pod was evicted or refused by its node.
	Container string `json:"container,omitempty"`
	Reason    string `json:"reason,omitempty"`
	ExitCode  int32  `json:"exitCode,omitempty"`
	Message   string `json:"message,omitempty"`
}

// Release is what Helm did with one revision of a release.
type Release struct {
	Revision int `json:"revision"`
	// Operation is install, upgrade, rollback or uninstall. It is empty if only the outcome was seen.
	Operation string `json:"operation,omitempty"`
	// Status is Helm's own, such as deployed, failed or pending-upgrade. It is "deleted" if the revision was
	// removed while it was pending.
	Status string `json:"status"`
	// Charts are the chart labels of the objects that it wrote, such as shop-1.2.0.
	Charts []string `json:"charts,omitempty"`
	// Previous is the last revision before it that was deployed, or 0.
	Previous int `json:"previous,omitempty"`
	// FailedHook is as in "pre-upgrade hook Job migrate".
	FailedHook string `json:"failedHook,omitempty"`
}

// HelmOrigin says which revision of a Helm release made a change.
type HelmOrigin struct {
	// Release may be unknown for a hook.
	Release string `json:"release,omitempty"`
	// Revision is 0 if Helm is not known to have made the change.
	Revision int `json:"revision,omitempty"`
	// Hook is the phases in which the object runs as a hook, such as pre-upgrade.
	Hook string `json:"hook,omitempty"`
}

// ProblemSpan is the time for which an object had one problem, as it was at its worst.
type ProblemSpan struct {
	Code     Code     `json:"code"`
	Severity Severity `json:"severity"`
	// Summary follows the object's name in a sentence. It and Evidence may be withheld.
	Summary  string   `json:"summary,omitempty"`
	Evidence []string `json:"evidence,omitempty"`
	// Ended is zero while it lasts. If EndedAfter is set, it ended between the two.
	Ended      time.Time `json:"ended,omitzero"`
	EndedAfter time.Time `json:"endedAfter,omitzero"`
	// Unchecked says that Ended is only when mcpres stopped checking for it.
	Unchecked bool `json:"unchecked,omitempty"`
	// Relapses counts how often it ended and soon began again.
	Relapses int `json:"relapses,omitempty"`
}
