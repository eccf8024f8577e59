package rig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/waggle/waggle/api"
)

// Config says how to run `waggle serve`.
type Config struct {
	// Data is --data. [Launch] needs it; in a test it defaults to a new folder.
	Data string
	// Database is --database. In a test it defaults to [Database], unless SQLite is set.
	Database string
	SQLite   bool
	// MasterKey is WAGGLE_MASTER_KEY. Without one the node generates its own.
	MasterKey string
	// Listen defaults to a free port on 127.0.0.1.
	Listen string
	// NoLoopback leaves out --allow-targets 127.0.0.0/8, as does giving that flag in Flags.
	NoLoopback bool
	// Flags and Env ("NAME=value") are added to the rig's own.
	Flags, Env []string
	// Binary takes the place of the one from [Build], for serve only.
	Binary string
	// Wrapper is a command that execs the binary, such as prlimit with its flags.
	Wrapper []string
	// HTTP makes the rig's calls to the node. A node with --tls-cert needs one that trusts it.
	HTTP *http.Client
}

// Process is a running `waggle serve`. Its methods must not overlap with a restart.
type Process struct {
	*Child
	// Config may be changed before a restart.
	Config Config
	// URL is where the node listens, without a trailing slash. A restart keeps it.
	URL string
	// Admin is empty if another node created the account and this one is not its [Process.Peer].
	Admin api.Credentials

	earlierLog string
}

// Launch starts a node and waits until it is healthy. If it does not get
// there, the error holds its log.
func Launch(config Config) (*Process, error) {
	if config.Data == "" {
		return nil, errors.New("a node needs a Data folder")
	}
	p := &Process{Config: config}
	if err := p.start(); err != nil {
		return nil, err
	}
	return p, nil
}

// Peer launches one more node on the same MySQL database, configured as p is.
func (p *Process) Peer(data string) (*Process, error) {
	config := p.Config
	config.Data, config.Listen = data, ""
	if config.MasterKey == "" {
		key, err := os.ReadFile(filepath.Join(p.Config.Data, "master.key"))
		if err != nil {
			return nil, err
		}
		config.MasterKey = strings.TrimSpace(string(key))
	}
	peer, err := Launch(config)
	if err != nil {
		return nil, err
	}
	peer.Admin = p.Admin
	return peer, nil
}

// Stop sends SIGTERM, and fails unless the node then exits with status 0.
func (p *Process) Stop() error {
	if err := errors.Join(p.Signal(syscall.SIGTERM), p.Wait()); err != nil {
		return fmt.Errorf("stopping the node: %w", err)
	}
	return nil
}

// Restart starts the node again on the same data and port. It stops it first if it still runs.
func (p *Process) Restart() error {
	if p.Running() {
		if err := p.Stop(); err != nil {
			return err
		}
	}
	return p.start()
}

// Log returns what the node has logged, over all its restarts.
func (p *Process) Log() string { return p.earlierLog + p.Child.Log() }

func (p *Process) start() error {
	binary, err := Build()
	if err != nil {
		return err
	}
	child, err := Spawn(p.Config.serve(binary))
	if err != nil {
		return err
	}
	if p.Child != nil {
		p.earlierLog = p.Log()
	}
	p.Child = child
	if err := p.awaitReady(); err != nil {
		child.Kill()
		return fmt.Errorf("starting the node: %w\n%s", err, child.Log())
	}
	return nil
}

func (p *Process) awaitReady() error {
	url, err := p.Await(`msg"?[=:]"?listening\b.*?url"?[=:]"?(https?://[^\s"]+)[\s"]`)
	if err != nil {
		return err
	}
	if url != p.URL { // A restart keeps the URL and so does not write it, which lets other goroutines read it meanwhile.
		p.URL = url
	}
	_, p.Config.Listen, _ = strings.Cut(url, "://")
	if err := p.until(p.Healthy); err != nil {
		return fmt.Errorf("waiting for /healthz: %w", err)
	}
	if p.Admin != (api.Credentials{}) {
		return nil
	}
	p.Admin, err = ReadAdmin(p.Config.Data)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Healthy reports whether /healthz answers 200.
func (p *Process) Healthy(ctx context.Context) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.URL+"/healthz", nil)
	if err != nil {
		return false
	}
	request.Close = true
	response, err := cmp.Or(p.Config.HTTP, http.DefaultClient).Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// ReadAdmin reads the credentials in a data folder's admin.env.
func ReadAdmin(data string) (api.Credentials, error) {
	text, err := os.ReadFile(filepath.Join(data, "admin.env"))
	values := map[string]string{}
	for line := range strings.Lines(string(text)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		values[strings.TrimPrefix(name, "WAGGLE_")] = value
	}
	return api.Credentials{Username: values["USERNAME"], Password: values["PASSWORD"], APIKey: values["API_KEY"]}, err
}

func (c Config) serve(binary string) *exec.Cmd {
	args := slices.Concat(c.Wrapper, []string{cmp.Or(c.Binary, binary), "serve", "--listen", cmp.Or(c.Listen, "127.0.0.1:0")}, c.Flags)
	ownTargets := slices.ContainsFunc(c.Flags, func(flag string) bool { return strings.HasPrefix(flag, "--allow-targets") })
	if !c.NoLoopback && !ownTargets {
		args = append(args, "--allow-targets", "127.0.0.0/8")
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = Environ(append(c.storageEnv(), c.Env...)...)
	return cmd
}

// storageEnv leads serve, and the commands that work on the database, to the node's data.
func (c Config) storageEnv() []string {
	env := []string{"WAGGLE_DATA=" + c.Data}
	if c.Database != "" {
		env = append(env, "WAGGLE_DATABASE="+c.Database)
	}
	if c.MasterKey != "" {
		env = append(env, "WAGGLE_MASTER_KEY="+c.MasterKey)
	}
	return env
}
