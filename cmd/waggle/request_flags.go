package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/stencil"
	"github.com/waggle/waggle/wire"
)

// requestFlags say what a receiver's requests look like, for `webhooks add` and `listen --forward`.
type requestFlags struct {
	Format     string   `placeholder:"NAME" help:"billbee (the default), bpnext, standard, or template, which --template implies."`
	Template   string   `nonempty:"" placeholder:"JSON" help:"The body to send, with placeholders such as {{OrderNumber}}: JSON, @FILE, or one of slack, teams and discord."`
	Header     []string `sep:"none" placeholder:"'NAME: VALUE'" help:"A header for every request. Repeat it for more."`
	Properties string   `placeholder:"JSON" help:"An object that each billbee delivery hands back."`
}

// request returns a registration that has only these settings.
func (f *requestFlags) request() (req api.WebhookRequest, err error) {
	req = api.WebhookRequest{Format: f.Format}
	// Without the flag the request has no Headers, so a webhook that is registered again keeps its own.
	if len(f.Header) > 0 {
		req.Headers = api.Headers{}
	}
	for _, header := range f.Header {
		// A header's name can contain neither : nor =, so the first of them ends it.
		end := strings.IndexAny(header, ":=")
		if end < 1 {
			return req, errors.New("--header must be a name and a value, as in 'X-Shop: berlin'")
		}
		name := strings.TrimSpace(header[:end])
		if _, repeated := req.Headers[name]; repeated {
			return req, fmt.Errorf("--header %s is given twice: join its values with a comma", name)
		}
		req.Headers[name] = strings.TrimSpace(header[end+1:])
	}
	if f.Properties != "" {
		req.Properties = jsontext.Value(f.Properties)
		if req.Properties.Compact() != nil || req.Properties.Kind() != '{' {
			return req, errors.New(`--properties must be a JSON object, as in '{"SystemId":"Shop_01"}'`)
		}
	}
	if f.Template == "" {
		return req, nil
	}
	if req.Format == "" {
		req.Format = wire.Template
	}
	req.Template, err = readTemplate(f.Template)
	return req, err
}

// readTemplate reads the value of --template.
func readTemplate(flag string) (jsontext.Value, error) {
	text := []byte(flag)
	if starter, found := stencil.StarterNamed(flag); found {
		text = []byte(starter)
	}
	if path, isFile := strings.CutPrefix(flag, "@"); isFile {
		var err error
		text, err = os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("--template: %w", err)
		}
	}
	var template jsontext.Value
	if err := api.Decode(text, &template); err != nil {
		return nil, fmt.Errorf("--template must be JSON, @FILE, slack, teams or discord: %w", err)
	}
	return template, nil
}
