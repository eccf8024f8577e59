package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"strconv"
	"sync"
	"time"

	"github.com/waggle/waggle/handlers"
	"github.com/waggle/waggle/internal/metrics"
)

const (
	// writeTimeout leaves room for a retry of very many deliveries.
	writeTimeout = 10 * time.Minute
	// shutdownFor is how long calls under way may take once the node stops.
	shutdownFor = 15 * time.Second
	// certificateFor is how often the certificate's files are read, so that a renewal needs no restart.
	certificateFor = time.Minute
)

// endpoint is a listening socket and what it serves.
type endpoint struct {
	listener net.Listener
	server   *http.Server
	// secure is set if the endpoint serves TLS. server.TLSConfig cannot tell, because net/http sets it for plain HTTP too.
	secure bool
}

func listen(ctx context.Context, flag, address string, log *slog.Logger) (*endpoint, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return &endpoint{listener: listener, server: &http.Server{
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: handlers.UploadFor, WriteTimeout: writeTimeout, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 32 << 10, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}}, nil
}

// serve answers until ctx ends and the calls under way are done.
func (e *endpoint) serve(ctx context.Context) error {
	failed := make(chan error, 1)
	go func() {
		if e.secure {
			failed <- e.server.ServeTLS(e.listener, "", "")
		} else {
			failed <- e.server.Serve(e.listener)
		}
	}()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownFor)
	defer cancel()
	if e.server.Shutdown(ctx) != nil {
		// The calls that are cut off here have not been answered, so no acknowledged event is lost.
		return e.server.Close()
	}
	return nil
}

// url returns where this machine reaches the endpoint.
func (e *endpoint) url(address string) string {
	bound, _ := e.listener.Addr().(*net.TCPAddr)
	host, _, _ := net.SplitHostPort(address)
	if bound.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	scheme := "http://"
	if e.secure {
		scheme = "https://"
	}
	return scheme + net.JoinHostPort(host, strconv.Itoa(bound.Port))
}

// readCertificate also takes files as Windows saves them, with a byte order mark.
func (c Config) readCertificate() (tls.Certificate, error) {
	cert, certErr := readText(c.TLSCert)
	key, keyErr := readText(c.TLSKey)
	if err := cmp.Or(certErr, keyErr); err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair([]byte(cert), []byte(key))
}

func (c Config) tlsConfig() (*tls.Config, error) {
	current, err := c.readCertificate()
	if err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	var mu sync.Mutex
	readAt := time.Now()
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(readAt) > certificateFor {
			readAt = time.Now()
			if renewed, err := c.readCertificate(); err == nil {
				current = renewed
			} else {
				c.Log.Warn("the certificate cannot be read again; keeping the one in use", "error", err)
			}
		}
		return new(current), nil
	}}, nil
}

// monitoring is what --metrics-listen serves, to anyone who can reach it.
func monitoring(m *metrics.Metrics, profiles bool) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", m.Handler())
	if profiles {
		// pprof.Cmdline is left out, because the flags may hold secrets.
		mux.HandleFunc("GET /debug/pprof/", pprof.Index)
		mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
		mux.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	}
	return mux
}
