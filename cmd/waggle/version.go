package main

import (
	"cmp"
	"runtime"
	"runtime/debug"
)

// version is set for a release, by -ldflags "-X main.version=v1.2.3".
var version string

type versionCmd struct {
	jsonFlag
}

func (cmd *versionCmd) Run(out *output) error {
	build := struct{ Version, Go, Platform string }{buildVersion(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
	return out.show(cmd.JSON, build, line("waggle %s (%s, %s)", build.Version, build.Go, build.Platform))
}

func buildVersion() string {
	var module string
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" {
		module = info.Main.Version
	}
	return cmp.Or(version, module, "devel")
}
