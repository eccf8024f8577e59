package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"
)

// checkNotEmpty refuses an empty value for a flag with the tag nonempty. Such a value comes from a script's unset variable.
// If it counted as left out, a command would hit more than was meant, or leave a password as it is.
func checkNotEmpty(parsed *kong.Context) error {
	for _, step := range parsed.Path {
		if step.Flag == nil || !step.Flag.Tag.Has("nonempty") {
			continue
		}
		value := step.Flag.Target
		if value.Len() == 0 || strings.TrimSpace(value.String()) == "" {
			return fmt.Errorf("--%s is empty: give it a value, or leave it out", step.Flag.Name)
		}
	}
	return nil
}

// spellOut turns no arguments, `help` and `--version` into the arguments that kong understands for them.
func spellOut(args []string) []string {
	switch {
	case len(args) == 0:
		return []string{"--help"}
	case args[0] == "help":
		return append(slices.Clone(args[1:]), "--help")
	case args[0] == "--version":
		return append([]string{"version"}, args[1:]...)
	default:
		return args
	}
}

// commandName returns the command that kong had recognized when parsing failed, for the hint about --help.
func commandName(err error) string {
	if failure, ok := errors.AsType[*kong.ParseError](err); ok && failure.Context.Selected() != nil {
		return failure.Context.Selected().FullPath()
	}
	return "waggle"
}

// hideSecrets takes out of a parse error what kong quotes of passwords and keys.
func hideSecrets(message string, args []string) string {
	for _, secret := range secretValues(args) {
		message = strings.NewReplacer(
			strconv.Quote(secret), `"***"`,
			"argument "+secret, "argument ***",
		).Replace(message)
	}
	return message
}

// secretValues returns the arguments and variables' values that may be secrets. After a secret flag it takes all words up to the next long
// flag, since an unquoted password with a space in it arrives as several.
func secretValues(args []string) []string {
	var values []string
	for name, value := range variables() {
		if holdsSecret(name) {
			values = append(values, value)
		}
	}
	var awaited, within bool
	for _, arg := range args {
		if awaited || (within && !strings.HasPrefix(arg, "--")) || strings.Contains(arg, "@") {
			values = append(values, arg)
		}
		awaited = false
		if name, value, attached := strings.Cut(arg, "="); strings.HasPrefix(name, "--") {
			within = holdsSecret(name)
			awaited = within && !attached
			if within && attached {
				values = append(values, value)
			}
		}
	}
	return slices.DeleteFunc(values, func(value string) bool { return value == "" })
}

func holdsSecret(flagOrVariable string) bool {
	return slices.ContainsFunc([]string{"password", "key", "secret", "token", "header", "database", "from", "url", "to"},
		func(ending string) bool { return strings.HasSuffix(strings.ToLower(flagOrVariable), ending) })
}
