package history

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mcpres/mcpres/internal/kube"
)

// putConfigMap is write without the cost of YAML, and without the clock.
func (s *scene) putConfigMap(name, key, value string) {
	object := &unstructured.Unstructured{Object: map[string]any{"kind": "ConfigMap", "data": map[string]any{key: value}}}
	s.version++
	object.SetName(name)
	object.SetUID(types.UID(fingerprint(name)))
	object.SetResourceVersion(fmt.Sprint(s.version))
	s.put(kube.ConfigMap, object, s.now)
}

// noise returns text that does not compress well.
func noise(random *rand.Rand, size int) string {
	var text strings.Builder
	for text.Len() < size {
		fmt.Fprintf(&text, "%x %x\n", random.Uint64(), random.Uint64())
	}
	return text.String()
}

func TestAnObjectThatChangesEverySecondIsFolded(t *testing.T) {
	for name, key := range map[string]func(int) string{
		"in one key":       func(int) string { return "tick" },
		"in ever new keys": func(i int) string { return fmt.Sprint("k", i) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, plain)
			s.write(configMap("calm", "k: '1'"))
			for i := range 1000 {
				s.now = s.now.Add(time.Second)
				s.putConfigMap("busy", key(i), fmt.Sprint(i))
			}
			total := 0
			for _, e := range s.history.Entries {
				total += max(e.Count, 1)
			}
			if entries := s.entries(); len(entries) > 1+maxPerObject || total != 1001 {
				t.Errorf("%d entries stand for %d changes", len(entries), total)
			}
			holds(t, s.entries()[0], `"999"`, "(the last of ")
			holds(t, s.read(0), "ConfigMap calm")
		})
	}
}

func TestAnotherFieldOfABusyObjectGetsItsOwnEntry(t *testing.T) {
	s := newScene(t, plain)
	for i := range 30 {
		s.write(configMap("busy", fmt.Sprintf("tick: '%d', pool: '%d'", i, 20-20*min(i/15, 1))))
	}
	holds(t, s.read(0), `pool "20" -> "0"`)
}

func TestALargeFileGivesAShortEntry(t *testing.T) {
	s, random := newScene(t, plain), rand.New(rand.NewPCG(1, 1))
	text := noise(random, 1<<20)
	s.putConfigMap("large", "f", text+"a\n")
	s.putConfigMap("large", "f", text+"b\n")
	s.putConfigMap("large", "f", noise(random, 1<<20))
	entries := s.entries()
	holds(t, entries[0], "more lines differ")
	holds(t, entries[1], " - a\n", " + b")
	if size := len(strings.Join(entries, "")); size > 1000 {
		t.Errorf("the entries take %d bytes", size)
	}
}

func TestABurstIsCounted(t *testing.T) {
	s := newScene(t, plain, `{source: {changes: {selector: {matchLabels: {team: a}}}}}`)
	s.write(configMap("calm", "k: '1'"))
	s.now = s.now.Add(time.Hour)
	for i := range 10_000 {
		s.putConfigMap(fmt.Sprint("c", i), "k", "v")
	}
	s.write(configMap("calm", "k: '2'"))
	stored := s.record(s.now)
	if size := len(stored.History) + len(stored.Baseline); size > maxStored || len(s.history.Entries) != maxPerWriter+3 {
		t.Errorf("%d entries in %d bytes", len(s.history.Entries), size)
	}
	holds(t, s.read(0), "ConfigMaps: 9900 more changes since 2026-03-01T11:00:01Z came too fast", "ConfigMap calm created", `k "1" -> "2"`)
	holds(t, s.read(1), "ConfigMaps: some more changes")
	if _, b, _ := stored.decode(); len(b.Objects["configmaps"]) != 10_001 {
		t.Errorf("the baseline has %d ConfigMaps", len(b.Objects["configmaps"]))
	}
}

func TestACronJobThatRunsEveryMinuteIsFolded(t *testing.T) {
	s := newScene(t, plain)
	s.write("{kind: CronJob, metadata: {name: report}, spec: {schedule: '* * * * *'}}")
	for i := range 200 {
		s.now = s.now.Add(time.Minute)
		job := fmt.Sprintf("{kind: Job, metadata: {name: report-%d, ownerReferences: [{apiVersion: batch/v1, kind: CronJob, name: report, controller: true}]}}", 29_000_000+i)
		pod := fmt.Sprintf(`{kind: Pod, metadata: {name: p%d, ownerReferences: [{apiVersion: batch/v1, kind: Job, name: report-%d, controller: true}]},
  status: {containerStatuses: [{name: main, state: {terminated: {reason: Error, exitCode: %d}}}]}}`, i, 29_000_000+i, i%2)
		s.write(job, pod)
		s.erase(pod)
		s.erase(job)
	}
	s.wantEntries("CronJob report: pod p199 container main ended: Error (1) (the last of 100 since 2026-03-01T10:02:07Z)", `CronJob report created: schedule "* * * * *"`)
}

func TestAFullHistoryDropsFromWhatFillsItAndSaysSo(t *testing.T) {
	s := newScene(t, plain)
	s.write(deployment("image: a"))
	for i := range maxEntries + 50 {
		s.now = s.now.Add(time.Minute)
		s.putConfigMap(fmt.Sprint("c", i), "k", "v")
	}
	text := s.read(0)
	holds(t, text, "Deployment web created", "ConfigMap c51 ", "51 changes to configmaps up to 2026-03-01T10:51:01Z (dropped for lack of room)")
	lacks(t, text, "ConfigMap c50 ")

	s.now = s.now.Add(retention + time.Second)
	s.wantEntries()
	lacks(t, s.read(0), "dropped")
}

func TestOldValuesStayWithinTheirRoom(t *testing.T) {
	s, random := newScene(t, plain), rand.New(rand.NewPCG(1, 1))
	s.room.oldValues = 1 << 20
	s.putConfigMap("small", "k", "1")
	s.putConfigMap("largest", "k", noise(random, 400<<10))
	for i := range 8 {
		s.putConfigMap(fmt.Sprint("c", i), "k", noise(random, 200<<10))
		if held := s.baseline.dropFields(maxOldValues); held > s.room.oldValues || held != s.size {
			t.Fatalf("%d bytes are held, and %d are counted", held, s.size)
		}
	}
	if stored := s.record(s.now); len(stored.History)+len(stored.Baseline) > maxStored {
		t.Errorf("%d bytes are stored", len(stored.History)+len(stored.Baseline))
	}
	s.putConfigMap("small", "k", "2")
	s.putConfigMap("largest", "k", "x")
	holds(t, s.read(0), `ConfigMap small: k "1" -> "2"`, "ConfigMap largest: written, but hidden or large values could not be compared")
}

func TestObjectsPastTheLimitAreNamedAsUnrecorded(t *testing.T) {
	s, random := newScene(t, plain), rand.New(rand.NewPCG(1, 1))
	s.write(deployment("image: a"))
	s.putConfigMap("first", "k", "v")
	objects := s.baseline.Objects["configmaps"]
	for _, first := range objects {
		for len(objects) < maxObjects-1 {
			other := *first
			other.Name = strings.Join(strings.Fields(noise(random, 40)), "")
			objects[other.Name[:12]] = &other
		}
		break
	}
	s.putConfigMap("beyond", "k", "v")
	text := s.read(0)
	holds(t, text, "objects beyond the first 20000 (not recorded)")
	lacks(t, text, "ConfigMap beyond")

	stored := s.record(s.now)
	if size := len(stored.History) + len(stored.Baseline); size > maxStored {
		t.Errorf("%d bytes are stored", size)
	}
	s.takeOver(deployment("image: b"), configMap("first", "k: w"))
	holds(t, s.read(0), "image a -> b", "configmaps before 2026-03-01T11:00:01Z (not recorded)")
}

func TestWhatCannotFitIsCounted(t *testing.T) {
	s := newScene(t, plain)
	for i := range 20 {
		s.write(configMap(fmt.Sprint("c", i), "k: v"))
	}
	text := textOf(t, s.reader(0), Filter{Limit: 100})
	holds(t, text, "ConfigMap c19 ", "ConfigMap c16 ", "16 omitted")
	lacks(t, text, "ConfigMap c15 ")
}
