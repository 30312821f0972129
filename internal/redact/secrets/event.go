package secrets

import (
	"regexp"
	"slices"
)

var (
	outputReasons = []string{"Unhealthy", "ProbeWarning", "FailedPostStartHook", "FailedPreStopHook"}
	// outputLead is what the kubelet writes before a probe's or a hook's output.
	outputLead = regexp.MustCompile(`^(?:\w+ probe (?:failed|errored|warning)|\w+Hook failed|Exec lifecycle hook)`)
	// withoutOutput are the kubelet's own words for a probe that got no reply, or whose reply it does not quote.
	withoutOutput = regexp.MustCompile(`^(?:\w+Hook failed|\w+ probe failed: (?:HTTP probe failed with statuscode: \d+|` +
		`(?:Get "[^"\s]*": )?(?:dial tcp \S+: [a-z/: ]+|context deadline exceeded(?: \(Client\.Timeout exceeded while awaiting headers\))?|EOF)))$`)
)

// EventOutput reports whether the message of an Event about a pod may quote what a probe or a hook
// printed. lead is the part before that.
func EventOutput(reason, message string) (lead string, quotes bool) {
	if withoutOutput.MatchString(message) {
		return message, false
	}
	if lead = outputLead.FindString(message); lead != "" || slices.Contains(outputReasons, reason) {
		return lead, true
	}
	return message, false
}
