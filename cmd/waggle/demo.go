package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/client"
	"github.com/waggle/waggle/internal/demo"
	"github.com/waggle/waggle/server"
)

type demoCmd struct {
	Once   bool   `help:"Exit after the verified delivery."`
	Listen string `default:"127.0.0.1:0" help:"The gateway's address. The default is a free port."`
}

func (cmd *demoCmd) Run(ctx context.Context, out *output) (err error) {
	// A closed pipe or terminal must not kill the process before it has removed its temporary data.
	signal.Ignore(syscall.SIGPIPE)
	if !signal.Ignored(syscall.SIGHUP) {
		var release context.CancelFunc
		ctx, release = signal.NotifyContext(ctx, syscall.SIGHUP)
		defer release()
	}
	data, err := os.MkdirTemp("", "waggle-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(data)) }()

	cfg := server.Defaults()
	cfg.Listen, cfg.Data, cfg.Version = cmd.Listen, data, buildVersion()
	cfg.AllowTargets = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}
	// The gaps are short, so that deliveries are given up and alerts raised while someone watches.
	cfg.RetrySchedule = []time.Duration{2 * time.Second, 5 * time.Second, 10 * time.Second}
	cfg.Log = slog.New(slog.NewTextHandler(out.stderr, &slog.HandlerOptions{Level: slog.LevelError}))
	srv, err := server.Open(ctx, cfg)
	if err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return srv.Run(ctx) })
	group.Go(func() error {
		defer stop()
		return cmd.play(ctx, out, srv.URL(), *srv.Admin())
	})
	return group.Wait()
}

func (cmd *demoCmd) play(ctx context.Context, out *output, url string, admin api.Credentials) error {
	c, err := client.New(client.Config{URL: url, Username: admin.Username, Password: admin.Password, APIKey: admin.APIKey})
	if err != nil {
		return err
	}
	shop, err := demo.Start(ctx, c)
	if err != nil {
		return err
	}
	defer shop.Close()

	step := numberedSteps(out)
	step("Started a gateway on throwaway data", url)
	if err := shop.Tour(ctx, step); err != nil || cmd.Once {
		return err
	}
	return shop.Trade(ctx, func() error {
		token, err := c.CreateToken(ctx, api.TokenRequest{Scopes: auth.All.Names()})
		if err != nil {
			return err
		}
		step("A shop now sells about an order a second. Watch it in the console", token.ConsoleURL, "",
			"Five webhooks get its events, in all three formats. One is down, and one is paused.",
			"The link signs in once. These credentials sign in again, and work for waggle's commands:", "",
			fmt.Sprintf("export WAGGLE_URL=%s WAGGLE_USERNAME=%s", url, admin.Username),
			fmt.Sprintf("export WAGGLE_PASSWORD=%s WAGGLE_API_KEY=%s", admin.Password, admin.APIKey))
		out.note("Ctrl-C stops the demo and removes its data.")
		return nil
	})
}

func numberedSteps(out *output) demo.Step {
	number := 0
	return func(title string, details ...string) {
		number++
		text := fmt.Sprintf("%d. %s\n   %s\n", number, title, strings.Join(details, "\n   "))
		_ = out.write(harmlessLines(text)) // If stdout is closed, there is nowhere to report that.
	}
}
