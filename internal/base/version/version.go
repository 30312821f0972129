// Package version says which build of mcpres is running.
package version

import "runtime/debug"

// Version is set by the linker in release builds.
var Version string

// String returns Version, else the module's version as `go install` records it.
func String() string {
	if Version != "" {
		return Version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}
