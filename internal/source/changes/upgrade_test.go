package changes

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/mcpres/mcpres/internal/testing/kindtest"
)

// releasedObjects are those that were there when the first release stored testdata/released.yaml.
var releasedObjects = []string{
	`{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {URL: "postgres://writer:marigold-hyacinth-larkspur@db/orders"}}`,
	`{apiVersion: v1, kind: Pod, metadata: {name: migrate}, spec: {containers: [{name: main, image: shop,
  env: [{name: SMTP_PASSWORD, value: foxglove}], envFrom: [{secretRef: {name: db}}]}]}}`,
}

func TestValuesThatAReleaseStoredAreRemoved(t *testing.T) {
	s := newShop(t, releasedObjects...)
	resource := s.declare("changes", plain)
	data, err := os.ReadFile("testdata/released.yaml")
	s.must(err)
	stored := &unstructured.Unstructured{}
	s.must(yaml.Unmarshal(data, stored))

	// It must seem to be of this namespace, and recent.
	text := strings.Replace(s.unpack(stored, "history"), `"marks":[`, fmt.Sprintf(`"marks":[%q,`, resource.UID), 1)
	text = regexp.MustCompile(`\d{4}-\d\d-\d\dT`).ReplaceAllString(text, time.Now().UTC().AddDate(0, 0, -1).Format("2006-01-02T"))
	kindtest.Holds(t, text, "writer/marigold-hyacinth-larkspur with foxglove", "xmarigold-hyacinth...")
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	_, err = zipped.Write([]byte(text))
	s.must(errors.Join(err, zipped.Close()))
	stored.Object["history"] = base64.StdEncoding.EncodeToString(packed.Bytes())
	stored.SetNamespace(s.lease.Namespace)
	stored.SetName("mcpres." + s.Name)
	s.must(kindtest.Cluster.Client.Create(t.Context(), stored))

	leader := s.replica(resource)
	leader.record(resource)
	kindtest.Lacks(t, s.storedText(), "marigold", "foxglove")
	kindtest.Holds(t, leader.await(resource, "could not migrate as writer/[REDACTED] with [REDACTED]"), "x[REDACTED]...")
}
