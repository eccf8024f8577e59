package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/client"
)

type listenCmd struct {
	Listen string `default:"127.0.0.1:9000" help:"The address to listen on."`
	Secret string `placeholder:"TEXT" help:"The webhook's secret. Without it, signatures are not verified."`
	Status int    `default:"200" help:"Answer deliveries with this status, to see what the gateway does then."`
	jsonFlag
}

// arrival is a line of `listen --json`.
type arrival struct {
	ID       string `json:"Id"`
	At       time.Time
	Path     string
	Format   string
	Verified bool
	Events   []string
	Headers  http.Header
	Body     jsontext.Value
}

func (cmd *listenCmd) Validate() error {
	if cmd.Status < 200 || cmd.Status > 599 {
		return errors.New("--status must be from 200 to 599")
	}
	return nil
}

func (cmd *listenCmd) Run(ctx context.Context, out *output) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cmd.Listen)
	if err != nil {
		return fmt.Errorf("%w: choose another address with --listen", err)
	}
	out.note("Listening on http://%s/", listener.Addr())
	out.note("Register it with `waggle webhooks add http://%s/`. The gateway needs --allow-targets to reach a private address.", listener.Addr())
	if cmd.Secret == "" {
		out.note("Signatures are not verified: give the webhook's secret with --secret.")
	}

	server := &http.Server{Handler: cmd.handler(out), ReadHeaderTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = server.Shutdown(grace) // Whatever is cut off is sent again.
	return nil
}

func (cmd *listenCmd) handler(out *output) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && r.URL.RequestURI() == "/healthz" {
			// This lets `waggle health` check the receiver in a container.
			w.WriteHeader(http.StatusOK)
			return
		}
		client.Receiver{
			Secret:             cmd.Secret,
			InsecureSkipVerify: cmd.Secret == "",
			OnHandshake:        func(*http.Request) { out.note("%s  GET %s  handshake answered", clock(), r.URL.Path) },
			OnError: func(_ *http.Request, err error) {
				out.note("%s  %s %s  refused: %s", clock(), r.Method, r.URL.Path, err)
			},
			Handle: func(_ context.Context, d client.Delivery) error {
				if err := cmd.print(out, r.URL.Path, d); err != nil {
					return err
				}
				w.WriteHeader(cmd.Status)
				return nil
			},
		}.ServeHTTP(w, r)
	}
}

func (cmd *listenCmd) print(out *output, path string, d client.Delivery) error {
	verified := cmd.Secret != ""
	if cmd.JSON {
		a := arrival{ID: d.ID, At: time.Now().UTC(), Path: path, Format: d.Format, Verified: verified, Headers: d.Header, Body: d.Body}
		for _, event := range d.Events {
			if event.Name != "" {
				a.Events = append(a.Events, event.Name)
			}
		}
		return out.json(a)
	}
	signature, contents := "signature not verified", counted(len(d.Events), "event")
	if verified {
		signature = "signature verified"
	}
	if len(d.Events) == 1 {
		contents = cmp.Or(d.Events[0].Name, "direct send")
	}
	heading := line("%s  POST %s  %s %s  %s  %s", clock(), path, d.Format, d.ID, contents, signature)
	return out.show(false, nil, append(heading, document(d.Body)...))
}

func clock() string {
	return time.Now().Format(time.TimeOnly)
}
