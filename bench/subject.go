package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
	"github.com/waggle/waggle/e2e/distance"
	"github.com/waggle/waggle/e2e/rig"
)

// ceilingVariable is the environment variable that makes this program run as the ceiling. Its value is the number of accounts.
const ceilingVariable = "WAGGLE_BENCH_CEILING"

// subject is a process under measurement: a waggle node, or the ceiling.
type subject struct {
	name  string
	url   string
	admin api.Credentials
	child *rig.Child
	http  *http.Client
	// node is nil for the ceiling.
	node *rig.Process
	// peers are further nodes on the same database.
	peers []*rig.Process
	// proxy is set if the database is far.
	proxy *distance.Proxy
	// pprof is the URL of the node's profiles, if it serves them.
	pprof string
	// discard removes what the subject has stored.
	discard func() error
}

// starter starts a subject for a workload, on fresh data.
type starter func(workload) (*subject, error)

func (b *bench) startCeiling(w workload) (*subject, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self)
	cmd.Env = rig.Environ(ceilingVariable+"="+strconv.Itoa(w.accounts), b.trust)
	child, err := rig.Spawn(cmd)
	if err != nil {
		return nil, err
	}
	url, err := child.Await(`(http://\S+)\n`)
	if err != nil {
		child.Kill()
		return nil, fmt.Errorf("starting the ceiling: %w\n%s", err, child.Log())
	}
	return &subject{
		name: "ceiling", url: url, child: child, http: setUpClient(), discard: func() error { return nil },
		// Its calls carry credentials too. It checks none, and tells accounts apart by their keys.
		admin: api.Credentials{Username: "admin", Password: secret, APIKey: secret},
	}, nil
}

func (b *bench) startWaggle(w workload) (*subject, error) { return b.startNode(w, rig.Config{}) }

// startNode starts waggle on an empty database. A config.Data that is given outlasts the node.
func (b *bench) startNode(w workload, config rig.Config) (*subject, error) {
	scratch, err := os.MkdirTemp(b.scratch, "node")
	if err != nil {
		return nil, err
	}
	if config.Data == "" {
		config.Data = filepath.Join(scratch, "data")
	}
	s := &subject{name: "waggle", http: setUpClient()}
	flags := config.Flags
	if b.Profile != "" {
		address, err := freeAddress()
		if err != nil {
			return nil, err
		}
		config.Flags = append(config.Flags, "--metrics-listen", address, "--pprof")
		s.pprof = "http://" + address + "/debug/pprof/"
	}
	drop := func() error { return nil }
	if b.Database != "" {
		if config.Database, drop, err = rig.CreateDatabase(b.Database); err != nil {
			return nil, err
		}
	}
	s.discard = func() error { return errors.Join(drop(), os.RemoveAll(scratch)) }
	if w.far {
		proxy, err := distance.Start(config.Database, farDelay)
		if err != nil {
			return nil, errors.Join(err, s.discard())
		}
		config.Database = proxy.URL
		s.proxy = proxy
	}
	config.Env, config.HTTP = []string{b.trust}, s.http
	if s.node, err = rig.Launch(config); err != nil {
		return nil, errors.Join(err, s.stop())
	}
	s.url, s.admin, s.child = s.node.URL, s.node.Admin, s.node.Child
	// Only the first node is profiled.
	s.node.Config.Flags = flags
	for i := range w.peers {
		peer, err := s.node.Peer(filepath.Join(scratch, "peer"+strconv.Itoa(i)))
		if err != nil {
			return nil, errors.Join(err, s.stop())
		}
		s.peers = append(s.peers, peer)
	}
	s.node.Config.Flags = config.Flags
	return s, nil
}

// stop ends the subject's processes and removes its data.
func (s *subject) stop() error {
	if s.child != nil {
		s.child.Kill()
	}
	for _, peer := range s.peers {
		peer.Kill()
	}
	if s.proxy != nil {
		s.proxy.Stop()
	}
	s.http.CloseIdleConnections()
	return s.discard()
}

// urls returns where publishers may call.
func (s *subject) urls() []string {
	urls := []string{s.url}
	for _, peer := range s.peers {
		urls = append(urls, peer.URL)
	}
	return urls
}

// newAccount returns the credentials of one more account.
func (s *subject) newAccount(ctx context.Context, number int) (api.Credentials, error) {
	if s.node == nil {
		return api.Credentials{Username: "shop", Password: secret, APIKey: secret + strconv.Itoa(number)}, nil
	}
	created, err := s.node.NewAccount(ctx)
	return created.Credentials, err
}

// using runs do on a new subject, and adds the end of the subject's log to any error.
func using(start starter, w workload, do func(*subject) error) error {
	s, err := start(w)
	if err != nil {
		return err
	}
	err = do(s)
	if log := s.child.Log(); err != nil && !errors.Is(err, context.Canceled) {
		err = fmt.Errorf("%w\nthe log of %s ends:\n%s", err, s.name, log[max(0, len(log)-2000):])
	}
	return errors.Join(err, s.stop())
}

func (s *subject) client(as api.Credentials) (*client.Client, error) {
	return client.New(client.Config{URL: s.url, Username: as.Username, Password: as.Password, APIKey: as.APIKey, HTTPClient: s.http})
}

// restart stops the node, and returns how long the next start takes until /healthz answers 200.
func (s *subject) restart() (time.Duration, error) {
	if err := s.node.Stop(); err != nil {
		return 0, err
	}
	s.http.CloseIdleConnections()
	start := time.Now()
	err := s.node.Restart()
	s.child = s.node.Child
	return time.Since(start), err
}

func setUpClient() *http.Client {
	return &http.Client{Timeout: rig.Patience, Transport: &http.Transport{MaxIdleConnsPerHost: setUpCalls}}
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}
