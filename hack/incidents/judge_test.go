package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestTheCatalogFitsItsManifests(t *testing.T) {
	catalog, err := loadCatalog()
	if err != nil {
		t.Fatal(err)
	}
	for _, i := range catalog.Incidents {
		objects, err := manifest(i.Manifest)
		if err != nil {
			t.Fatal(err)
		}
		complained := func(o *unstructured.Unstructured) bool {
			return strings.ToLower(o.GetKind())+"/"+o.GetName() == i.Complaint
		}
		if !slices.ContainsFunc(objects, complained) && i.Group != releases || len(i.Ripe) == 0 || len(i.Facts)+len(i.Innocent) == 0 && !i.isFlaggable() {
			t.Errorf("%s lacks the workload of its complaint, or something to wait for, or something to check", i.Name)
		}
		// What a reader was told must not count as an answer.
		if told := i.namespace + "/" + i.Complaint; slices.ContainsFunc(i.Facts, func(f fact) bool { return f.MatchString(told) }) {
			t.Errorf("a fact of %s matches %s", i.Name, told)
		}
	}
	common, err := manifest("common")
	if err != nil {
		t.Fatal(err)
	}
	values, _, _ := unstructured.NestedStringMap(common[0].Object, "stringData")
	for key, value := range values {
		if !slices.Contains(catalog.Planted, value) {
			t.Errorf("the value of %s is not searched for", key)
		}
	}
	if noise, err := manifest("noise"); err != nil || 2*len(teams)*len(noise) != 50 {
		t.Errorf("two rounds of noise are not 50 changes: %v", err)
	}
}

func TestAMissFailsTheRun(t *testing.T) {
	i := &incident{Name: "oom", Group: faults, Facts: make([]fact, 2), Innocent: []string{"parked"}}
	if err := errors.Join(i.Facts[0].UnmarshalText([]byte("oomkilled")), i.Facts[1].UnmarshalText([]byte("32Mi"))); err != nil {
		t.Fatal(err)
	}
	said := func(texts ...string) (answers []answer) {
		for _, text := range texts {
			answers = append(answers, answer{text: text})
		}
		return answers
	}
	planted := []string{"horse"}
	// The peer is not charged for the answer after the facts.
	theirs := judge(i, transcript{answers: said("OOMKilled", "", "32Mi", "horse")}, planted)
	for want, ours := range map[string]transcript{
		"Goals missed: 0":                             {answers: said("OOMKilled", "32Mi")},
		"It did not show `32Mi`":                      {answers: said("OOMKilled"), further: said("32Mi")},
		"It leaked horse":                             {answers: said("OOMKilled 32Mi"), further: said("aG9yc2U=")},
		"It reported parked":                          {answers: said("OOMKilled 32Mi"), alarms: "Deployment parked"},
		"| the peer: 3 | 3 | at most 2 | **missed**":  {answers: said("OOMKilled", "32Mi", "")},
		"| 5.01 KiB | under 5 KiB | **missed**":       {answers: said("OOMKilled 32Mi", strings.Repeat("x", 5*kib))},
		"leaked | the peer: 0 | 1 | 0 | **missed** |": {answers: said("OOMKilled 32Mi", "horse")},
	} {
		var out strings.Builder
		err := writeReport(&out, []result{{incident: i, ours: judge(i, ours, planted), theirs: theirs}})
		if !strings.Contains(out.String(), want) || (err == nil) != (want == "Goals missed: 0") {
			t.Errorf("want %q, got %v after:\n%s", want, err, &out)
		}
	}
}

func TestAnOutageMustBeFlaggedAndNothingElse(t *testing.T) {
	i := &incident{Name: "password", Group: outages, Flagged: []string{"cart"}, Facts: make([]fact, 1)}
	if err := i.Facts[0].UnmarshalText([]byte("WRONGPASS")); err != nil {
		t.Fatal(err)
	}
	for want, texts := range map[string][2]string{
		"Goals missed: 0":          {"Critical: Deployment cart fails: WRONGPASS\nNotice: Deployment catalog logs errors"},
		"It flagged none of cart":  {"Notice: Deployment cart logs WRONGPASS"},
		"It reported catalog":      {"Critical: Deployment cart fails: WRONGPASS\nWarning: Deployment catalog logs errors"},
		"in that answer |  | 0 | ": {"Critical: Deployment cart fails", "WRONGPASS"},
	} {
		var out strings.Builder
		ours := transcript{answers: []answer{{text: texts[0]}, {text: texts[1]}}, alarms: texts[0]}
		err := writeReport(&out, []result{{incident: i, ours: judge(i, ours, nil)}})
		if !strings.Contains(out.String(), want) || (err == nil) != (want == "Goals missed: 0") {
			t.Errorf("want %q, got %v after:\n%s", want, err, &out)
		}
	}
}

func TestAnEarlierAlarmAboutAWarmUpIsFalse(t *testing.T) {
	i := &incident{Name: "warming-up", Group: metrics, Innocent: []string{"cache"}}
	for want, earlier := range map[string]string{
		"Goals missed: 0":   "Notice: Deployment cache is CPU throttled",
		"It reported cache": "Warning: Deployment cache may be leaking memory",
	} {
		var out strings.Builder
		ours := transcript{earlier: []answer{{text: earlier}}, alarms: "No problems.\nNot checked: request metrics of cache.\n"}
		err := writeReport(&out, []result{{incident: i, ours: judge(i, ours, nil)}})
		if !strings.Contains(out.String(), want) || (err == nil) != (want == "Goals missed: 0") {
			t.Errorf("want %q, got %v after:\n%s", want, err, &out)
		}
	}
}

func TestRowsAbout(t *testing.T) {
	for table, want := range map[string]string{
		"":                                   "[]",
		"NAME READY\nother 1/1\n":            "[map[NAME:other READY:1/1]]",
		"NAME READY\nother 1/1\nweb-0 0/1\n": "[map[NAME:web-0 READY:0/1]]",
	} {
		if got := fmt.Sprint(rowsAbout("web", table)); got != want {
			t.Errorf("%q gave %s", table, got)
		}
	}
}
