package main

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/waggle/waggle/internal/gateway"
	"github.com/waggle/waggle/server"
)

// serveCmd holds the flags of `waggle serve`. Most stay zero when they are not given, and config then takes their values from server.Defaults.
type serveCmd struct {
	Listen string `placeholder:"HOST:PORT" help:"Where to listen (default: 127.0.0.1:8080)."`
	storageFlags
	MasterKey    string `placeholder:"BASE64" help:"32 bytes that encrypt secrets and sign tokens (default: generated into master.key). Prefer the variable."`
	OldMasterKey string `placeholder:"BASE64" help:"The master key before this one, until 'waggle rekey' says that it can go. Prefer the variable."`

	AllowTargets    []network `placeholder:"CIDR" help:"Addresses that may be called although they are not public, such as 127.0.0.0/8."`
	RequireHTTPS    bool      `name:"require-https" help:"Refuse receivers whose URL starts with http://."`
	EgressProxy     string    `placeholder:"URL" help:"Call receivers through the proxy at http://user:pass@host:port, https://… or socks5://…. Prefer the variable."`
	RetrySchedule   []span    `placeholder:"GAP" help:"The gaps between a delivery's attempts (default: 1m,5m,10m,30m,1h,6h,12h,24h)."`
	DeliveryTimeout *span     `placeholder:"TIME" help:"How long one attempt may take (default: 30s)."`
	Retention       *span     `placeholder:"TIME" help:"How long to keep what nobody waits for (default: 30d)."`
	Echo            string    `enum:"billbee,all,optional" default:"billbee" help:"Who must shake hands: billbee webhooks, all, or optional (a noecho parameter skips it)."`

	AlertURL  string   `placeholder:"URL" help:"Post alerts here, as JSON."`
	SMTPURL   string   `name:"smtp-url" placeholder:"URL" help:"Mail alerts through smtp://user:pass@host:port or smtps://…."`
	AlertFrom string   `placeholder:"ADDRESS" help:"The sender of those mails."`
	AlertTo   []string `placeholder:"ADDRESS" help:"Their recipients."`

	TLSCert        string    `name:"tls-cert" placeholder:"FILE" help:"Serve HTTPS with this certificate chain (PEM)."`
	TLSKey         string    `name:"tls-key" placeholder:"FILE" help:"Its private key (PEM)."`
	PublicURL      string    `placeholder:"URL" help:"Where users reach the gateway, for the links that it gives out."`
	TrustedProxies []network `placeholder:"CIDR" help:"Proxies whose X-Forwarded-For and X-Forwarded-Proto count."`

	MetricsListen string `placeholder:"HOST:PORT" help:"Also serve /metrics here, without credentials."`
	Pprof         bool   `help:"Also serve Go's profiles there, at /debug/pprof/."`
	logFlags
}

func (cmd *serveCmd) Run(ctx context.Context, parsed *kong.Context, out *output) error {
	config := cmd.config(out)
	unknown, err := checkVariables(parsed)
	if err != nil {
		return err
	}
	if len(unknown) > 0 {
		config.Log.Warn("these variables are no settings of waggle, and have no effect", "variables", unknown)
	}
	// The writer and SQLite's checkpointer spend their time in system calls, and Go is slow
	// to hand their processors to other goroutines. With few cores that starves the lanes.
	// On two cores, two extra processors make the benchmark's standard-1 about 15% faster.
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 2)
	}
	node, err := server.Open(ctx, config)
	if err != nil {
		if ctx.Err() != nil {
			// A signal has stopped the node while it was starting.
			return nil //nolint:nilerr // That is no failure.
		}
		return err
	}
	config.Log.Info("opened the database", "database", cmd.describe())
	return node.Run(ctx)
}

func (cmd *serveCmd) config(out *output) server.Config {
	c := server.Defaults()
	c.Storage, c.Listen, c.MasterKey, c.Echo = cmd.storage(), cmp.Or(cmd.Listen, c.Listen), cmd.MasterKey, gateway.EchoMode(cmd.Echo)
	c.AllowTargets, c.TrustedProxies = prefixes(cmd.AllowTargets), prefixes(cmd.TrustedProxies)
	c.OldMasterKey = cmd.OldMasterKey
	c.RequireHTTPS = cmd.RequireHTTPS
	c.EgressProxy = cmd.EgressProxy
	c.AlertURL, c.SMTPURL, c.AlertFrom, c.AlertTo = cmd.AlertURL, cmd.SMTPURL, cmd.AlertFrom, cmd.AlertTo
	c.TLSCert, c.TLSKey, c.PublicURL = cmd.TLSCert, cmd.TLSKey, cmd.PublicURL
	c.MetricsListen, c.Pprof, c.Version = cmd.MetricsListen, cmd.Pprof, buildVersion()

	if len(cmd.RetrySchedule) > 0 {
		c.RetrySchedule = nil
		for _, gap := range cmd.RetrySchedule {
			c.RetrySchedule = append(c.RetrySchedule, gap.Duration)
		}
	}
	c.DeliveryTimeout = cmp.Or(cmd.DeliveryTimeout, &span{c.DeliveryTimeout}).Duration
	c.Retention = cmp.Or(cmd.Retention, &span{c.Retention}).Duration

	c.Log = cmd.logger(out)
	return c
}

// span is a length of time as Go spells it, which may start with days: 30d, 1d12h.
type span struct{ time.Duration }

func (s *span) UnmarshalText(text []byte) error {
	parts := regexp.MustCompile(`^(?:(\d{1,5})d)?(.*)$`).FindStringSubmatch(strings.ToLower(strings.TrimSpace(string(text))))
	if parts != nil && parts[0] != "" {
		days, _ := strconv.Atoi(parts[1]) // The match is digits, or is empty, which gives 0.
		rest, err := time.ParseDuration(cmp.Or(parts[2], "0s"))
		if s.Duration = time.Duration(days)*24*time.Hour + rest; err == nil {
			return nil
		}
	}
	return fmt.Errorf("%q is not a length of time such as 30s, 5m, 12h or 30d", text)
}

// network is a range of addresses, or a single one.
type network struct{ prefix netip.Prefix }

func (n *network) UnmarshalText(text []byte) (err error) {
	spelt := strings.TrimSpace(string(text))
	if address, err := netip.ParseAddr(spelt); err == nil {
		spelt += "/" + strconv.Itoa(address.BitLen())
	}
	if n.prefix, err = netip.ParsePrefix(spelt); err != nil {
		return fmt.Errorf("%q is not an address or a range such as 10.0.0.0/8", text)
	}
	return nil
}

func prefixes(networks []network) []netip.Prefix {
	all := make([]netip.Prefix, len(networks))
	for i, n := range networks {
		all[i] = n.prefix.Masked()
	}
	return all
}
