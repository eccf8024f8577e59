package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/waggle/waggle/internal/outbox"
)

type outboxCmd struct {
	From          string `placeholder:"URL" help:"The application's database, as mysql://user:pass@host:port/name, with the options of serve's --database. Prefer the variable."`
	Schema        bool   `env:"-" help:"Print the statement that creates the table waggle_outbox, and exit."`
	MetricsListen string `placeholder:"HOST:PORT" help:"Serve /healthz and /metrics here, without credentials."`
	logFlags
	gatewayFlags
}

func (cmd *outboxCmd) Run(ctx context.Context, out *output) error {
	switch {
	case cmd.Schema:
		return out.write(outbox.Schema)
	case cmd.From == "":
		return errors.New("--from or WAGGLE_FROM is required: name the database with the table waggle_outbox, which `waggle outbox --schema` prints")
	case cmd.Account != "":
		return fmt.Errorf("--account and %s do not go with the outbox, where each row names its account", envAccount)
	}
	gateway, err := cmd.ProvideClient()
	if err != nil {
		return err
	}
	log := cmd.logger(out)
	box, err := outbox.New(cmd.From, gateway, log)
	if err != nil {
		return fmt.Errorf("--from: %w", err)
	}
	if cmd.MetricsListen != "" {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cmd.MetricsListen)
		if err != nil {
			return fmt.Errorf("--metrics-listen: %w", err)
		}
		monitor := &http.Server{
			Handler: box.Monitor(), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
			ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
		}
		defer monitor.Close()
		go func() { _ = monitor.Serve(listener) }() // If it ends early, the health check fails.
		log.Info("listening for /healthz and /metrics", "url", "http://"+listener.Addr().String())
	}
	return box.Run(ctx)
}
