package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/alecthomas/kong"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/client"
	"github.com/waggle/waggle/wire"
)

type listenCmd struct {
	Listen string `default:"127.0.0.1:9000" help:"The address to listen on."`
	Secret string `placeholder:"TEXT" help:"The webhook's secret. Without it, signatures are not verified, and --forward makes one."`
	Status int    `default:"200" help:"Answer deliveries with this status, to see what the gateway does then."`
	jsonFlag

	Forward       string `nonempty:"" placeholder:"URL" help:"Do not listen, but read the gateway's feed and deliver its events to this URL."`
	RetrySchedule []span `group:"forward" placeholder:"GAP" help:"The gaps between a delivery's attempts (default: 1s,5s,15s,1m,5m)."`
	feedFlags     `group:"forward"`
	requestFlags  `group:"forward"`
	gatewayFlags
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

func (cmd *listenCmd) Validate(parsed *kong.Context) error {
	// Only flags on the command line are checked. Variables may be meant for other commands.
	for _, given := range parsed.Path {
		flag := given.Flag
		switch {
		case flag == nil || given.Resolved:
		case cmd.Forward == "" && flag.Group != nil:
			return fmt.Errorf("--%s needs --forward", flag.Name)
		case cmd.Forward != "" && (flag.Name == "listen" || flag.Name == "status"):
			return fmt.Errorf("--%s does not go with --forward, which listens nowhere", flag.Name)
		}
	}
	if cmd.Status < 200 || cmd.Status > 599 {
		return errors.New("--status must be from 200 to 599")
	}
	return nil
}

func (cmd *listenCmd) Run(ctx context.Context, out *output) error {
	if cmd.Forward != "" {
		return cmd.forward(ctx, out)
	}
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
	if d.Format == wire.Template {
		contents = "1 event"
	} else if len(d.Events) == 1 {
		contents = cmp.Or(d.Events[0].Name, "direct send")
	}
	heading := line("%s  POST %s  %s %s  %s  %s", clock(), path, d.Format, d.ID, contents, signature)
	return out.show(false, nil, append(heading, document(d.Body)...))
}

func clock() string {
	return time.Now().Format(time.TimeOnly)
}
