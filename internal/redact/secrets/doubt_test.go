package secrets

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func at(second int) time.Time { return time.Unix(1_800_000_000+int64(second), 0) }

func TestDoubt(t *testing.T) {
	created, edited := &write{created: at(0), at: at(0), revision: 10}, &write{created: at(0), at: at(100), revision: 10}
	for name, c := range map[string]struct {
		knowledge
		run
		want string
	}{
		"created with its pod":             {knowledge{first: created}, run{started: at(0), podRevision: 11}, ""},
		"deleted and created again":        {knowledge{first: created}, run{started: at(-1)}, doubtWritten},
		"a key was removed":                {knowledge{first: created}, run{started: at(50), podRevision: 9}, doubtWritten},
		"edited long before":               {knowledge{first: edited}, run{started: at(110)}, ""},
		"edited just before":               {knowledge{first: edited}, run{started: at(101)}, doubtWritten},
		"edited after":                     {knowledge{first: edited}, run{started: at(50)}, doubtWritten},
		"restarted with an outdated mount": {knowledge{first: edited}, run{started: at(110), mounted: true, podCreated: at(50)}, doubtWritten},
		"restarted with an updated mount":  {knowledge{first: edited}, run{started: at(300), mounted: true, podCreated: at(50)}, ""},
		"mounted by a new pod":             {knowledge{first: edited}, run{started: at(110), mounted: true, podCreated: at(105)}, ""},
		"absent since before the start":    {knowledge{absent: true, watchedSince: at(0)}, run{started: at(10)}, ""},
		"absent since the watch began":     {knowledge{absent: true, watchedSince: at(20)}, run{started: at(10)}, doubtAbsent},
		"deleted under watch":              {knowledge{absent: true, first: created}, run{started: at(10)}, ""},
		"created late under watch":         {knowledge{first: created, watchedSince: at(-60)}, run{started: at(-30)}, ""},
		"a value of its time is forgotten": {knowledge{first: created, forgotten: at(20)}, run{started: at(10)}, doubtForgotten},
		"an earlier value is forgotten":    {knowledge{first: created, forgotten: at(20)}, run{started: at(30)}, ""},
		"too large":                        {knowledge{first: created, tooLarge: true}, run{started: at(10)}, doubtTooLarge},
		"the start is unknown":             {knowledge{first: created}, run{}, doubtWritten},
	} {
		if got := c.doubt(c.run); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

// written returns a version of the Secret db, which was created at second 0.
func written(second int, password string) *version {
	return versionOf(&corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Name: "db", ResourceVersion: strconv.Itoa(second + 1), CreationTimestamp: metav1.NewTime(at(0)),
			ManagedFields: []metav1.ManagedFieldsEntry{{Time: new(metav1.NewTime(at(second)))}},
		},
		Data: map[string][]byte{"password": []byte(password)},
	})
}

func TestOnlyAnUnbrokenWatchKnowsEveryVersion(t *testing.T) {
	l := ledger{records: map[string]*record{}}
	expect := func(step, want string) {
		t.Helper()
		if got := l.knowledgeOf("db", true).doubt(run{started: at(10)}); got != want {
			t.Errorf("%s: got %q, want %q", step, got, want)
		}
	}
	l.reset([]*version{written(0, "first-word")}, at(20))
	l.put(written(30, "second-word"), at(30))
	expect("a watched rotation", "")
	l.putAhead(written(50, "fourth-word"), at(50))
	expect("a version that the watch lacks", doubtWritten)
	l.put(written(40, "third-word"), at(51))
	l.put(written(50, "fourth-word"), at(51))
	expect("the watch has caught up", "")
	l.reset([]*version{written(50, "fourth-word")}, at(60))
	expect("a new list with the same version", "")
	l.reset([]*version{written(70, "fifth-word")}, at(80))
	expect("a new list with another version", doubtWritten)
	l.reset(nil, at(90))
	expect("a new list without it", doubtAbsent)
	if got, _ := builtins.WithKnown(l.credentials()).Text("first-word, third-word, fifth-word"); got != "[REDACTED], [REDACTED], [REDACTED]" {
		t.Errorf("got %q", got)
	}
}

func TestPastValuesStayWithinTheirRoom(t *testing.T) {
	const room = 20_000
	l := ledger{records: map[string]*record{}}
	l.reset(nil, at(-10))
	for second := range 200 {
		l.put(written(second, fmt.Sprintf("word-%d-of-many", second)), at(second))
		l.shrink(room)
	}
	if l.pastBytes > room || len(l.records["db"].entries) != len(l.past)+1 {
		t.Errorf("%d entries take %d bytes", len(l.records["db"].entries), l.pastBytes)
	}
	k := l.knowledgeOf("db", true)
	if early, late := k.doubt(run{started: at(5)}), k.doubt(run{started: at(199)}); early != doubtForgotten || late != "" {
		t.Errorf("got %q for an old container and %q for a new one", early, late)
	}
	l.remove("db", at(200))
	if l.shrink(0); len(l.records) > 0 || l.knowledgeOf("db", true).doubt(run{started: at(199)}) != doubtAbsent {
		t.Errorf("a forgotten Secret leaves %d records, or no doubt", len(l.records))
	}
}
