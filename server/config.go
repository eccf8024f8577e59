package server

import (
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/waggle/waggle/internal/alerts"
	"github.com/waggle/waggle/internal/egress"
	"github.com/waggle/waggle/internal/gateway"
)

// Config is the flags of `waggle serve`, which docs/configuration.md describes.
type Config struct {
	Storage
	Listen string
	MasterKeys

	AllowTargets    []netip.Prefix
	RequireHTTPS    bool
	EgressProxy     string
	RetrySchedule   []time.Duration
	DeliveryTimeout time.Duration
	Retention       time.Duration
	Echo            gateway.EchoMode

	AlertURL, SMTPURL, AlertFrom string
	AlertTo                      []string

	TLSCert, TLSKey string
	PublicURL       string
	TrustedProxies  []netip.Prefix
	MetricsListen   string
	// Pprof adds Go's profiles to MetricsListen.
	Pprof bool

	Version string
	Log     *slog.Logger
}

// Defaults returns the Config of `waggle serve` without flags.
func Defaults() Config {
	return Config{
		Storage: Storage{Data: "./waggle-data"},
		Listen:  "127.0.0.1:8080",
		RetrySchedule: []time.Duration{
			time.Minute, 5 * time.Minute, 10 * time.Minute, 30 * time.Minute, time.Hour, 6 * time.Hour, 12 * time.Hour, 24 * time.Hour,
		},
		DeliveryTimeout: 30 * time.Second,
		Retention:       30 * 24 * time.Hour,
		Echo:            gateway.EchoBillbee,
		Version:         "devel",
		Log:             slog.Default(),
	}
}

func (c Config) check() error {
	switch {
	case c.DeliveryTimeout <= 0:
		return errors.New("--delivery-timeout must be longer than 0")
	case c.Retention <= 0:
		return errors.New("--retention must be longer than 0")
	case slices.ContainsFunc(c.RetrySchedule, func(gap time.Duration) bool { return gap <= 0 }):
		return errors.New("each gap of --retry-schedule must be longer than 0")
	case (c.TLSCert == "") != (c.TLSKey == ""):
		return errors.New("--tls-cert and --tls-key go together")
	case c.SMTPURL == "" && (c.AlertFrom != "" || len(c.AlertTo) > 0):
		return errors.New("--alert-from and --alert-to need --smtp-url")
	case c.Pprof && c.MetricsListen == "":
		return errors.New("--pprof needs --metrics-listen")
	}
	return nil
}

// cleanPublicURL returns the one spelling from which links and cookies are made: with the scheme in lower case, and no trailing slash.
func cleanPublicURL(typed string) (string, error) {
	if typed == "" {
		return "", nil
	}
	u, err := egress.ParseURL(typed)
	if err != nil {
		return "", err
	}
	if u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return "", errors.New("it must have no password, query or fragment")
	}
	return strings.TrimRight(u.Scheme+"://"+u.Host+path.Clean("/"+u.EscapedPath()), "/"), nil
}

// warnAboutRoots tells of an SSL_CERT_FILE that cannot be read. Go passes over it in silence, and receivers' certificates would get the blame.
func (c Config) warnAboutRoots() {
	if file := os.Getenv("SSL_CERT_FILE"); file != "" {
		if _, err := os.Stat(file); err != nil { //nolint:gosec // The operator names the file.
			c.Log.Warn("SSL_CERT_FILE cannot be read, so its authorities are not trusted", "error", err)
		}
	}
}

// egressConfig says how receivers are called.
func (c Config) egressConfig() (egress.Config, error) {
	config := egress.Config{Allow: c.AllowTargets, RequireHTTPS: c.RequireHTTPS, UserAgent: "waggle/" + c.Version}
	if c.EgressProxy == "" {
		return config, nil
	}
	proxy, err := egress.ParseProxy(c.EgressProxy)
	if err != nil {
		return egress.Config{}, fmt.Errorf("--egress-proxy: %w", err)
	}
	config.Proxy = proxy
	return config, nil
}

func (c Config) alertChannels() ([]alerts.Channel, error) {
	wayOut, err := c.egressConfig()
	if err != nil {
		return nil, err
	}
	var channels []alerts.Channel
	if c.SMTPURL != "" {
		channel, err := alerts.NewMail(c.SMTPURL, c.AlertFrom, c.AlertTo)
		if err != nil {
			return nil, err
		}
		channels = append(channels, channel)
	}
	if c.AlertURL != "" {
		channel, err := alerts.NewURL(c.AlertURL, wayOut.UserAgent, wayOut.Proxy)
		if err != nil {
			return nil, fmt.Errorf("--alert-url: %w", err)
		}
		channels = append(channels, channel)
	}
	return channels, nil
}
