package times

import (
	"testing"
	"time"
)

func TestUnknownTimesDoNotCount(t *testing.T) {
	var unknown time.Time
	early, late := time.Unix(1, 0), time.Unix(2, 0)
	for _, all := range [][]time.Time{{early, late}, {unknown, late, early}, {early, unknown, late, unknown}} {
		if !Earliest(all...).Equal(early) || !Latest(all...).Equal(late) {
			t.Errorf("%v gives %v and %v", all, Earliest(all...), Latest(all...))
		}
	}
	if !Earliest(unknown).IsZero() || !Latest().IsZero() {
		t.Error("a time came from nowhere")
	}
}
