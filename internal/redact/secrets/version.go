package secrets

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/times"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/redact/plaintext"
)

const (
	// roomPerSecret bounds the fingerprints of one version of a Secret, in bytes.
	roomPerSecret = 4 << 20
	// valueOverhead is about what a value costs besides its fingerprints.
	valueOverhead = 256
	// notHelm leaves out Helm's releases, which are many, large and compressed.
	notHelm = "type!=helm.sh/release.v1"
)

// watched turns each Secret into a *version as it arrives, so that the watch holds no plaintext.
var watched = kubewatch.Kind[kubewatch.Object]{
	Resource: kube.Secret.Resource, Noun: kube.Secret.Name, View: "fingerprints", Fields: notHelm,
	Trim: func(object kubewatch.Object) kubewatch.Object { return versionOf(object.(*corev1.Secret)) },
}

var (
	// builtins cannot fail to compile, since it has no patterns.
	builtins, _ = redact.New(true, nil)
	seed        = maphash.MakeSeed()
)

// version is what is kept of one version of a Secret. It is immutable.
type version struct {
	metav1.PartialObjectMetadata

	write  write
	values []value
	// public are the keys that the annotation names, and that it may name.
	public []string
	// tooLarge says that some values are missing, for lack of room.
	tooLarge bool
}

// value is the fingerprints of what one key holds.
type value struct {
	id valueID
	// whole finds the value, and credentials those that it is or contains. credentials may be nil.
	whole, credentials *redact.Values
}

type valueID struct {
	key string
	sum uint64
}

func (v value) size() int {
	size := valueOverhead + v.whole.Size()
	if v.credentials != nil && v.credentials != v.whole {
		size += v.credentials.Size()
	}
	return size
}

func versionOf(secret *corev1.Secret) *version {
	v := &version{write: writeOf(secret, time.Now()), public: publicKeys(secret)}
	v.ObjectMeta = metav1.ObjectMeta{Name: secret.Name, Namespace: secret.Namespace, UID: secret.UID, ResourceVersion: secret.ResourceVersion}
	// Smallest first, so that one huge file does not take the room of the password beside it.
	keys := slices.SortedFunc(maps.Keys(secret.Data), func(a, b string) int { return cmp.Compare(len(secret.Data[a]), len(secret.Data[b])) })
	room := roomPerSecret
	for _, key := range keys {
		if secret.Type == corev1.SecretTypeServiceAccountToken && key == corev1.ServiceAccountNamespaceKey {
			continue
		}
		next := valueOf(secret.Namespace, key, string(secret.Data[key]))
		if room -= next.size(); room < 0 {
			v.tooLarge = true
			break
		}
		v.values = append(v.values, next)
	}
	return v
}

func valueOf(namespace, key, text string) value {
	v := value{id: valueID{key, maphash.String(seed, text)}, whole: fingerprints(text)}
	// The namespace's name is in every URI, and so is no secret from those who are served.
	credentials := slices.DeleteFunc(redact.Credentials(key, text), func(credential string) bool { return credential == namespace })
	switch {
	case len(credentials) == 1 && credentials[0] == text:
		v.credentials = v.whole
	case len(credentials) > 0:
		v.credentials = fingerprints(credentials...)
	}
	return v
}

// fingerprints also finds what is left of the values in text that has been through plaintext.Line.
func fingerprints(values ...string) *redact.Values {
	forms := slices.Clone(values)
	for _, value := range values {
		lines := strings.Split(value, "\n")
		for i, line := range lines {
			lines[i] = plaintext.Line(line)
		}
		if cleaned := strings.Join(lines, "\n"); cleaned != value {
			forms = append(forms, cleaned)
		}
	}
	return redact.NewValues(forms...)
}

// publicKeys returns the keys that the Secret's annotation names, sorted. Some tools let people set
// annotations on a Secret that they may not read, so it has no effect on what is plainly a credential.
func publicKeys(secret *corev1.Secret) []string {
	keys := strings.Fields(strings.ReplaceAll(secret.Annotations[v1alpha1.PublicKeysAnnotation], ",", " "))
	slices.Sort(keys)
	return slices.Clone(slices.DeleteFunc(slices.Compact(keys), func(key string) bool {
		return builtins.Matches(key + "=" + string(secret.Data[key]))
	}))
}

// writeOf says when a Secret's data was last written. Without managedFields, that may have been just now.
func writeOf(secret *corev1.Secret, now time.Time) write {
	w := write{created: secret.CreationTimestamp.Time, at: secret.CreationTimestamp.Time, revision: revisionOf(secret)}
	if len(secret.ManagedFields) == 0 {
		w.at = now
	}
	var relabelled time.Time
	for _, entry := range secret.ManagedFields {
		switch {
		case entry.Time == nil:
		case !ownsData(entry):
			relabelled = times.Latest(relabelled, entry.Time.Time)
		default:
			w.at = times.Latest(w.at, entry.Time.Time)
		}
	}
	if !relabelled.Before(w.at) {
		w.revision = 0
	}
	return w
}

func ownsData(entry metav1.ManagedFieldsEntry) bool {
	return entry.FieldsV1 == nil || bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:data"`)) || bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:stringData"`))
}

// revisionOf is 0 for the opaque resource versions that some aggregated API servers give.
func revisionOf(object interface{ GetResourceVersion() string }) uint64 {
	revision, _ := strconv.ParseUint(object.GetResourceVersion(), 10, 64)
	return revision
}
