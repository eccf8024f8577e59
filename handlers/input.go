package handlers

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/gateway"
	"github.com/waggle/waggle/internal/spelling"
)

// Input lists what a route takes beside its path. Anything else is refused before the route runs, because silently ignoring a filter would
// make a call affect more than its caller meant.
type Input struct {
	// Query has the names of the query parameters.
	Query []string
	// Body has the names of the body's members, and is nil for a route that takes no body.
	Body []string
	// advice replaces the default hint in the error for an unexpected parameter or body.
	advice string
}

func query(names ...string) Input { return Input{Query: names} }

func body[T any]() Input { return Input{Body: api.Members[T]()} }

// checked returns a handler that refuses what the route does not take, and otherwise calls handle.
func (in Input) checked(handle func(*call) error) func(*call) error {
	return func(c *call) error {
		if err := in.checkQuery(c.Request.URL.RawQuery); err != nil {
			return err
		}
		if in.Body == nil && c.Request.ContentLength != 0 {
			if err := in.checkNoBody(c); err != nil {
				return err
			}
		}
		return handle(c)
	}
}

func (in Input) checkQuery(raw string) error {
	if raw == "" {
		return nil
	}
	parameters, err := url.ParseQuery(raw)
	if err != nil {
		return gateway.Refuse(gateway.Invalid, "the query cannot be read: %.100s: write %% as %%25, and ; as %%3B", err)
	}
	seen := map[string]bool{}
	for _, given := range slices.Sorted(maps.Keys(parameters)) {
		values := parameters[given]
		i := slices.IndexFunc(in.Query, func(name string) bool { return strings.EqualFold(name, given) })
		if i < 0 {
			return gateway.Refuse(gateway.Invalid, "%.60q is an unknown query parameter: %s", given, in.queryAdvice(given))
		}
		name := in.Query[i]
		if seen[name] || len(values) > 1 {
			return gateway.Refuse(gateway.Invalid, "%s is given more than once in the query: it takes one value", name)
		}
		if !utf8.ValidString(values[0]) {
			return gateway.Refuse(gateway.Invalid, "%s is not UTF-8 text: percent-encode its UTF-8 bytes, as in K%%C3%%B6ln", name)
		}
		seen[name] = true
	}
	return nil
}

func (in Input) queryAdvice(given string) string {
	if meant, near := spelling.Meant(given, in.Query); near {
		return "did you mean " + meant + "?"
	}
	if meant, near := spelling.Meant(given, in.Body); near {
		return "this call takes " + meant + " as a member of its JSON body"
	}
	switch {
	case len(in.Query) > 0:
		return "the parameters are " + strings.Join(in.Query, ", ")
	case len(in.Body) > 0:
		return "this call takes none, but a JSON body with " + strings.Join(in.Body, ", ")
	default:
		return cmp.Or(in.advice, "this call takes none")
	}
}

// checkNoBody lets through what HTTP libraries send in place of nothing: {}, [] and null.
func (in Input) checkNoBody(c *call) error {
	sent, err := c.body(api.MaxBodyBytes)
	if err != nil {
		return err
	}
	var value jsontext.Value
	if api.Decode(sent, &value) == nil && api.IsEmpty(value) {
		return nil
	}
	var members map[string]jsontext.Value
	if api.Decode(sent, &members) == nil && len(members) == 0 {
		return nil
	}
	for _, given := range slices.Sorted(maps.Keys(members)) {
		if meant, near := spelling.Meant(given, in.Query); near {
			return gateway.Refuse(gateway.Invalid, "this call takes no body: give %s in the query", meant)
		}
	}
	if len(in.Query) > 0 {
		return gateway.Refuse(gateway.Invalid, "this call takes no body, but the query parameters %s", strings.Join(in.Query, ", "))
	}
	return gateway.Refuse(gateway.Invalid, "this call takes no body: %s", cmp.Or(in.advice, "leave it out"))
}
