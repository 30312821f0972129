package peer

import "testing"

func TestOnlyAReplicaThatStopsServingHasLeft(t *testing.T) {
	serving, starting := replica{serving: true}, replica{}
	for name, test := range map[string]struct {
		now  map[string]replica
		left bool
	}{
		"no change":              {map[string]replica{"a": serving, "b": starting}, false},
		"one joins":              {map[string]replica{"a": serving, "b": serving}, false},
		"one never came to life": {map[string]replica{"a": serving}, false},
		"one is no longer ready": {map[string]replica{"a": starting, "b": starting}, true},
		"one is replaced":        {map[string]replica{"b": serving}, true},
	} {
		var d departures
		d.note(map[string]replica{"a": serving, "b": starting})
		if d.note(test.now); d.LastLeft().IsZero() == test.left {
			t.Errorf("%s: the last one left at %v", name, d.LastLeft())
		}
	}
}
