// Package server builds a node from a Config, runs its parts, and stops them in order.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/dispatch"
	"github.com/waggle/waggle/handlers"
	"github.com/waggle/waggle/internal/alerts"
	"github.com/waggle/waggle/internal/egress"
	"github.com/waggle/waggle/internal/gateway"
	"github.com/waggle/waggle/internal/metrics"
	"github.com/waggle/waggle/models"
)

// poll is how often a node looks for what other nodes and commands have changed, and for alerts.
const poll = time.Second

// Server is one node.
type Server struct {
	config Config
	admin  *api.Credentials

	store         *models.Store
	authenticator *auth.Authenticator
	dispatcher    *dispatch.Dispatcher
	notifier      *alerts.Notifier
	// endpoints holds the API's endpoint, followed by the one for metrics if there is one.
	endpoints []*endpoint
	// closers run last to first.
	closers []func() error
}

// Open returns a node that is listening. It answers once Run is called.
func Open(ctx context.Context, config Config) (*Server, error) {
	publicURL, err := cleanPublicURL(config.PublicURL)
	if err != nil {
		return nil, fmt.Errorf("--public-url: %w", err)
	}
	config.PublicURL = publicURL
	s := &Server{config: config}
	if err := s.open(ctx); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func (s *Server) open(ctx context.Context) error {
	c := s.config
	channels, err := c.alertChannels()
	if err := cmp.Or(c.check(), err); err != nil {
		return err
	}
	c.warnAboutRoots()
	unlock, err := c.lockToServe(ctx, c.Log)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, unlock)
	if err := s.listen(ctx); err != nil {
		return err
	}
	if s.store, err = c.open(ctx, c.Log); err != nil {
		return err
	}
	s.closers = append(s.closers, s.store.Close)
	if err := c.unlock(ctx, s.store); err != nil {
		return err
	}
	if err := s.firstRun(ctx); err != nil {
		return err
	}
	return s.connect(channels)
}

func (s *Server) listen(ctx context.Context) error {
	for _, at := range [][2]string{{"--listen", s.config.Listen}, {"--metrics-listen", s.config.MetricsListen}} {
		if at[1] == "" && len(s.endpoints) > 0 {
			continue
		}
		e, err := listen(ctx, at[0], at[1], s.config.Log)
		if err != nil {
			return err
		}
		s.endpoints = append(s.endpoints, e)
		s.closers = append(s.closers, func() error {
			_ = e.listener.Close() // Run may have closed it already, so the error is ignored.
			return nil
		})
	}
	var err error
	if s.config.TLSCert != "" {
		s.endpoints[0].secure = true
		s.endpoints[0].server.TLSConfig, err = s.config.tlsConfig()
	}
	return err
}

func (s *Server) connect(channels []alerts.Channel) (err error) {
	c := s.config
	counts := metrics.New()
	s.authenticator = auth.New(s.store)
	wayOut, err := c.egressConfig()
	if err != nil {
		return err
	}
	sender := egress.New(wayOut)
	s.closers = append(s.closers, func() error { sender.Close(); return nil })

	s.dispatcher = dispatch.New(dispatch.Config{
		Store: s.store, Sender: sender, Metrics: counts, Log: c.Log,
		Schedule: c.RetrySchedule, Timeout: c.DeliveryTimeout, Retention: c.Retention, Poll: poll,
	})
	s.notifier = &alerts.Notifier{Store: s.store, Channels: channels, Log: c.Log, Poll: poll / 2}
	operations := gateway.New(gateway.Config{
		Store: s.store, Auth: s.authenticator, Dispatcher: s.dispatcher, Egress: sender, Notifier: s.notifier, Metrics: counts, Echo: c.Echo,
	})
	s.endpoints[0].server.Handler, err = handlers.New(handlers.Config{
		Gateway: operations, Auth: s.authenticator, Metrics: counts, Log: c.Log, PublicURL: c.PublicURL, TrustedProxies: c.TrustedProxies,
	})
	for _, e := range s.endpoints[1:] {
		e.server.Handler = monitoring(counts, c.Pprof)
	}
	return err
}

// URL returns where clients reach the node.
func (s *Server) URL() string { return cmp.Or(s.config.PublicURL, s.endpoints[0].url(s.config.Listen)) }

// Admin returns the credentials of admin if this node has just created that account, and else nil.
func (s *Server) Admin() *api.Credentials { return s.admin }

// Run serves and dispatches until ctx ends, or a newer waggle migrates the database.
// It then finishes the calls and requests under way, and closes the node.
func (s *Server) Run(ctx context.Context) error {
	log := s.config.Log
	if len(s.notifier.Channels) == 0 {
		log.Warn("no alert channel is set, so alerts only reach this log and the console: see --alert-url and --smtp-url")
	}
	for _, e := range s.endpoints[1:] {
		log.Info("serving metrics", "address", e.url(s.config.MetricsListen)+"/metrics")
	}
	log.Info("listening", "url", s.endpoints[0].url(s.config.Listen), "console", s.URL()+"/console/", "version", s.config.Version)

	parts, ctx := errgroup.WithContext(ctx)
	for _, e := range s.endpoints {
		parts.Go(func() error { return e.serve(ctx) })
	}
	parts.Go(func() error { return s.store.Watch(ctx) })
	parts.Go(func() error { s.dispatcher.Run(ctx); return nil })
	parts.Go(func() error { s.notifier.Run(ctx); return nil })
	parts.Go(func() error { s.authenticator.StoreUses(ctx, log); return nil })
	parts.Go(func() error { tendMemory(ctx); return nil })
	<-ctx.Done()
	log.Info("stopping")
	return errors.Join(parts.Wait(), s.close())
}

func (s *Server) close() error {
	var errs []error
	for _, closer := range slices.Backward(s.closers) {
		errs = append(errs, closer())
	}
	return errors.Join(errs...)
}
