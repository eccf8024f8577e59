package rig

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Sample is one of the examples' files in an empty folder, as a user who pasted it has it.
type Sample struct {
	t         testing.TB
	dir, file string
}

// PasteSample writes the file and, if it is C#, builds it.
func PasteSample(t testing.TB, file, source string) Sample {
	t.Helper()
	s := Sample{t: t, dir: t.TempDir(), file: file}
	s.write(file, source)
	if filepath.Ext(file) == ".cs" {
		// No sample needs a package, so the build gets no place to look for one.
		s.write("nuget.config", "<configuration><packageSources><clear/></packageSources></configuration>")
		// It is built apart, since `dotnet run` would leave its child behind when it is killed.
		Output(t, s.Command("dotnet", "build", file, "--output", "out", "--disable-build-servers"))
	}
	return s
}

// Assembly is what `dotnet` runs for a sample in C#.
func (s Sample) Assembly() string { return "out/" + strings.TrimSuffix(s.file, ".cs") + ".dll" }

// Command prepares a program that runs in the sample's folder, and writes nowhere else.
func (s Sample) Command(program string, args ...string) *exec.Cmd {
	s.t.Helper()
	cmd := exec.Command(Program(s.t, program), args...)
	cmd.Dir = s.dir
	cmd.Env = Environ("TMPDIR="+s.dir, "HOME="+s.dir,
		"DOTNET_NOLOGO=1", "DOTNET_GENERATE_ASPNET_CERTIFICATE=false", "DOTNET_CLI_TELEMETRY_OPTOUT=1",
		"DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=1", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1")
	return cmd
}

func (s Sample) write(name, text string) {
	Check(s.t, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
}
