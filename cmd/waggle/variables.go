package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/waggle/waggle/internal/environment"
	"github.com/waggle/waggle/internal/spelling"
)

const (
	envPrefix  = "WAGGLE_"
	envAccount = envPrefix + "ACCOUNT"
)

// variables returns the environment variables that start with WAGGLE_, by name.
func variables() map[string]string {
	found := map[string]string{}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		if strings.HasPrefix(name, envPrefix) {
			found[name] = value
		}
	}
	return found
}

// tidyEnvironment makes an empty variable count as unset, as Compose files need,
// and drops the CR that a file with Windows line ends leaves on each value.
func tidyEnvironment() {
	for name, value := range variables() {
		value = strings.TrimSuffix(value, "\r")
		// An empty WAGGLE_ACCOUNT is kept, so that connect can refuse it instead of acting on the caller's own account.
		if value == "" && name != envAccount {
			_ = os.Unsetenv(name)
		} else {
			_ = os.Setenv(name, value)
		}
	}
}

// readsFile reports whether a flag's value may come from a file. One that is a path itself cannot:
// WAGGLE_TLS_KEY_FILE would make the key's text a file name, and an error would print it.
func readsFile(flag *kong.Flag) bool {
	return len(flag.Envs) > 0 && flag.PlaceHolder != "FILE" && flag.PlaceHolder != "DIR"
}

// valueFromFile is the kong.Resolver for variables such as WAGGLE_DATABASE_FILE.
func valueFromFile(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
	if !readsFile(flag) {
		return nil, nil //nolint:nilnil // That is how a Resolver says that it has no value.
	}
	value, err := environment.FromFile(flag.Envs[0])
	if value == "" {
		return nil, err
	}
	return value, nil
}

// variablesOf returns the names of the variables that a command and those under it read.
func variablesOf(command *kong.Node) []string {
	var names []string
	for _, flag := range command.Flags {
		names = append(names, flag.Envs...)
		if readsFile(flag) {
			names = append(names, flag.Envs[0]+environment.FileSuffix)
		}
	}
	for _, child := range command.Children {
		names = append(names, variablesOf(child)...)
	}
	return names
}

// serviceVariable matches the variables that Kubernetes sets for each Service, such as one named waggle or
// waggle-database. A variable ending in _PORT counts only if its value has Kubernetes' form, tcp://host:port.
var serviceVariable = regexp.MustCompile(`^\w+(_SERVICE_HOST=|_SERVICE_PORT(_\w+)?=|_PORT_\d+_(TCP|UDP|SCTP)(_\w+)?=|_PORT=(tcp|udp|sctp)://)`)

// checkVariables refuses an unknown WAGGLE_ variable that looks like a misspelt setting of the selected command, which would otherwise
// silently keep its default. It returns the names of the other unknown variables.
func checkVariables(parsed *kong.Context) (unknown []string, err error) {
	known, settings := variablesOf(parsed.Model.Node), variablesOf(parsed.Selected())
	set := variables()
	var mistakes []error
	for _, name := range slices.Sorted(maps.Keys(set)) {
		if slices.Contains(known, name) || serviceVariable.MatchString(name+"="+set[name]) {
			continue
		}
		if meant, near := settingMeant(name, settings); near {
			mistakes = append(mistakes, fmt.Errorf("%s is not a setting: did you mean %s? If not, unset it", name, meant))
		} else {
			unknown = append(unknown, name)
		}
	}
	return unknown, errors.Join(mistakes...)
}

// settingMeant finds the setting that a variable's name misspells, or else one that starts with the same word.
func settingMeant(name string, settings []string) (string, bool) {
	bare := func(variable string) string { return strings.ToUpper(strings.TrimPrefix(variable, envPrefix)) }
	firstWord := func(variable string) string {
		word, _, _ := strings.Cut(bare(variable), "_")
		if slices.Contains([]string{"DB", "DSN", "MYSQL", "MARIADB", "SQLITE"}, word) {
			return "DATABASE"
		}
		return word
	}
	for _, isMeant := range []func(setting string) bool{
		func(setting string) bool { return spelling.IsSlip(bare(name), bare(setting)) },
		func(setting string) bool { return strings.HasPrefix(name, setting+"_") },
		func(setting string) bool { return firstWord(name) == firstWord(setting) },
		func(setting string) bool { return strings.HasSuffix(setting, "_"+bare(name)) && bare(name) != "FILE" },
	} {
		if i := slices.IndexFunc(settings, isMeant); i >= 0 {
			return settings[i], true
		}
	}
	return "", false
}
