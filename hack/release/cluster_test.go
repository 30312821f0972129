package main

import (
	"os"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestTheChartGetsTheImage(t *testing.T) {
	values, err := os.ReadFile("../../charts/mcpres/values.yaml")
	if err != nil {
		t.Fatal(err)
	}
	type image struct{ Repository, Tag, Digest string }
	for name, want := range map[string]image{
		"ghcr.io/acme/mcpres:1.2.3":     {"ghcr.io/acme/mcpres", "", ""},
		"localhost:5000/mcpres:1.10":    {"localhost:5000/mcpres", "1.10", ""},
		"localhost:5000/m@sha256:ab":    {"localhost:5000/m", "", "sha256:ab"},
		"localhost:5000/m:v1@sha256:ab": {"localhost:5000/m", "v1", "sha256:ab"},
		"localhost:5000/mcpres":         {},
		"":                              {},
	} {
		var got struct{ Image image }
		edited, err := release{version: "1.2.3", image: name}.withImage(values)
		if err == nil {
			err = yaml.Unmarshal(edited, &got)
		}
		if got.Image != want || (err != nil) != (want == image{}) {
			t.Errorf("%q gave %+v and %v, want %+v", name, got.Image, err, want)
		}
	}
}
