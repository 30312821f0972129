package secrets

import (
	"hash/maphash"
	"slices"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"

	"github.com/mcpres/mcpres/internal/redact"
)

// Uses is what a pod is given. It is small, and holds no value, so a watch may keep it.
type Uses struct {
	// Secrets are the names of the Secrets, sorted.
	Secrets []string

	// mounted are the Secrets in volumes. indirect are those that only the kubelet or a driver reads:
	// no container has their earlier values, but an Event may quote the present ones.
	mounted, indirect []string
	// literals finds the credentials among the literal env values, or is nil.
	literals *redact.Values
}

// UsesOf returns what the pods of a spec are given: their Secrets, and literal env values with a sensitive name.
func UsesOf(spec *corev1.PodSpec) Uses {
	var u Uses
	var literals []string
	addEnv := func(env []corev1.EnvVar, envFrom []corev1.EnvFromSource) {
		for _, variable := range env {
			literals = append(literals, credentialsIn(variable)...)
			if variable.ValueFrom != nil && variable.ValueFrom.SecretKeyRef != nil {
				u.Secrets = append(u.Secrets, variable.ValueFrom.SecretKeyRef.Name)
			}
		}
		for _, from := range envFrom {
			if from.SecretRef != nil {
				u.Secrets = append(u.Secrets, from.SecretRef.Name)
			}
		}
	}
	for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
		addEnv(c.Env, c.EnvFrom)
	}
	for _, c := range spec.EphemeralContainers {
		addEnv(c.Env, c.EnvFrom)
	}
	for _, ref := range spec.ImagePullSecrets {
		u.indirect = append(u.indirect, ref.Name)
	}
	for i := range spec.Volumes {
		u.addVolume(&spec.Volumes[i].VolumeSource)
	}
	if len(literals) > 0 {
		u.literals = fingerprints(literals...)
	}
	return u.withGiven(slices.Concat(u.Secrets, u.mounted))
}

// plainVariables are the keyed hashes of recent variables that hold no credential. The pods of a workload
// have the same ones, and several watches ask about each version of each pod.
var (
	plainVariables [4096]atomic.Uint64
	variableSeed   = maphash.MakeSeed()
)

// credentialsIn returns a literal value that has a sensitive name, and the credentials inside any, such as
// the password in a URL. A value that merely looks generated, such as a commit, is none.
func credentialsIn(variable corev1.EnvVar) []string {
	hash := maphash.Comparable(variableSeed, [2]string{variable.Name, variable.Value})
	known := &plainVariables[hash%uint64(len(plainVariables))]
	if variable.Value == "" || known.Load() == hash {
		return nil
	}
	credentials := redact.Credentials(variable.Name, variable.Value)
	if redact.IsSensitiveName(variable.Name) {
		return append(credentials, variable.Value)
	}
	if credentials = slices.DeleteFunc(credentials, func(credential string) bool { return credential == variable.Value }); len(credentials) == 0 {
		known.Store(hash)
	}
	return credentials
}

func (u *Uses) addVolume(volume *corev1.VolumeSource) {
	var driver *corev1.LocalObjectReference
	switch {
	case volume.Secret != nil:
		u.mounted = append(u.mounted, volume.Secret.SecretName)
	case volume.Projected != nil:
		for _, from := range volume.Projected.Sources {
			if from.Secret != nil {
				u.mounted = append(u.mounted, from.Secret.Name)
			}
		}
	case volume.AzureFile != nil:
		driver = &corev1.LocalObjectReference{Name: volume.AzureFile.SecretName}
	case volume.CSI != nil:
		driver = volume.CSI.NodePublishSecretRef
	case volume.ISCSI != nil:
		driver = volume.ISCSI.SecretRef
	case volume.FlexVolume != nil:
		driver = volume.FlexVolume.SecretRef
	}
	if driver != nil {
		u.indirect = append(u.indirect, driver.Name)
	}
}

// given returns the Secrets that a container can read.
func (u Uses) given() []string {
	return slices.DeleteFunc(slices.Clone(u.Secrets), func(name string) bool { return slices.Contains(u.indirect, name) })
}

// withGiven sets Secrets to these and the indirect ones. One that is both counts as given.
func (u Uses) withGiven(given []string) Uses {
	u.indirect = slices.DeleteFunc(distinct(u.indirect), func(name string) bool { return slices.Contains(given, name) })
	u.Secrets = distinct(slices.Concat(given, u.indirect))
	return u
}

// combine returns the Secrets of several pods, without their literals.
func combine(pods []Uses) Uses {
	var all Uses
	var given []string
	for _, u := range pods {
		given, all.mounted, all.indirect = append(given, u.given()...), append(all.mounted, u.mounted...), append(all.indirect, u.indirect...)
	}
	return all.withGiven(distinct(given))
}

// distinct returns a sorted copy of names, without repeats or empty ones.
func distinct(names []string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool { return name == "" })
}
