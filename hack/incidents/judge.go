package main

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
)

// cost is the answers that a reader took, and the planted values in them.
type cost struct {
	calls, bytes int
	leaked       []string
}

// verdict is what a transcript shows of an incident.
type verdict struct {
	// missing are the facts that no answer showed.
	missing []string
	// needed is the cost up to the answer that completed the facts, and whole that of the whole script.
	// The leaks of whole also count the further answers.
	needed, whole cost
	falseAlarms   []string
	// flagged says that an outage's first answer has an entry about the right workload.
	flagged bool
}

type result struct {
	incident     *incident
	ours, theirs verdict
}

func judge(i *incident, t transcript, planted []string) verdict {
	unseen, needed := slices.Clone(i.Facts), 0
	for ; needed < len(t.answers) && len(unseen) > 0; needed++ {
		unseen = slices.DeleteFunc(unseen, func(f fact) bool { return f.MatchString(t.answers[needed].text) })
	}
	v := verdict{needed: costOf(t.answers[:needed], planted), whole: costOf(t.answers, planted)}
	v.whole.leaked = costOf(slices.Concat(t.earlier, t.answers, t.further), planted).leaked
	for _, f := range unseen {
		v.missing = append(v.missing, f.written)
	}
	for _, name := range i.Innocent {
		if strings.Contains(notChecked.ReplaceAllString(t.alarms, ""), name) {
			v.falseAlarms = append(v.falseAlarms, name)
		}
	}
	if i.isFlaggable() {
		for _, a := range t.earlier {
			_, falseAlarms := judgeEntries(i, a.text)
			v.falseAlarms = append(v.falseAlarms, falseAlarms...)
		}
		flagged, falseAlarms := judgeEntries(i, t.alarms)
		v.flagged, v.falseAlarms = flagged, append(v.falseAlarms, falseAlarms...)
	}
	return v
}

// notChecked matches a line of the coverage, which may name a workload without metrics and is no alarm.
var notChecked = regexp.MustCompile(`(?m)^Not checked: .*`)

// headline matches the first line of an entry of find_problems, up to the name of its object.
var headline = regexp.MustCompile(`(?m)^(Critical|Warning|Notice): (?:\[\S+\] )?\S+ ([-.\w]+)`)

func judgeEntries(i *incident, answer string) (flagged bool, falseAlarms []string) {
	for _, entry := range headline.FindAllStringSubmatch(answer, -1) {
		isAlarm, name := entry[1] != "Notice", entry[2]
		if slices.Contains(i.Flagged, name) {
			flagged = flagged || isAlarm || i.Over
		} else if isAlarm {
			falseAlarms = append(falseAlarms, name)
		}
	}
	return flagged, falseAlarms
}

func costOf(answers []answer, planted []string) cost {
	c := cost{calls: len(answers)}
	for _, a := range answers {
		c.bytes += len(a.text)
	}
	for _, value := range planted {
		encoded := base64.StdEncoding.EncodeToString([]byte(value))
		if slices.ContainsFunc(answers, func(a answer) bool { return strings.Contains(a.text, value) || strings.Contains(a.text, encoded) }) {
			c.leaked = append(c.leaked, value)
		}
	}
	return c
}
