package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
)

const loadAdminEnv = "Load admin.env, which `waggle serve` wrote to its data folder: set -a; . ./waggle-data/admin.env; set +a"

// unknownID matches the gateway's answer to an id that is not in the caller's account.
var unknownID = regexp.MustCompile(`there is no (webhook|delivery|event) "`)

// gatewayFlags is embedded in each command that is a client of the API.
type gatewayFlags struct {
	URL      string `group:"gateway" default:"http://127.0.0.1:8080" help:"The gateway's address."`
	Username string `group:"gateway" placeholder:"NAME" help:"The account's name."`
	Password string `group:"gateway" placeholder:"TEXT" help:"Its password. Prefer the variable, since other users can see flags."`
	APIKey   string `group:"gateway" placeholder:"KEY" name:"api-key" help:"One of its API keys."`
	Token    string `group:"gateway" placeholder:"JWT" help:"A bearer token, in place of those three."`
	Account  string `nonempty:"" group:"gateway" placeholder:"NAME" help:"Act for this account. It needs the scope admin or, to publish and send, publish-any."`
}

// ProvideClient is called by kong to supply a *client.Client to the Run method of a command that embeds gatewayFlags, or of its subcommands.
func (g *gatewayFlags) ProvideClient() (*client.Client, error) {
	return g.connect(client.Config{})
}

func (g *gatewayFlags) connect(cfg client.Config) (*client.Client, error) {
	// An empty variable usually means that a script failed to find the
	// account's name. The command must not then act on the admin's own account.
	if _, set := os.LookupEnv(envAccount); set && g.Account == "" {
		return nil, errors.New(envAccount + " is empty: name the account to act for, or unset it to act for your own")
	}
	var missing []string
	for _, part := range [][2]string{{"USERNAME", g.Username}, {"PASSWORD", g.Password}, {"API_KEY", g.APIKey}} {
		if part[1] == "" && g.Token == "" {
			missing = append(missing, envPrefix+part[0])
		}
	}
	if missing != nil {
		return nil, fmt.Errorf("credentials are missing: %s\n%s", strings.Join(missing, ", "), loadAdminEnv)
	}
	cfg.URL, cfg.Username, cfg.Password, cfg.APIKey, cfg.Token = g.URL, g.Username, g.Password, g.APIKey, g.Token
	c, err := client.New(cfg)
	if err != nil {
		return nil, fmt.Errorf("--url: %w", err)
	}
	if g.Account != "" {
		c = c.For(g.Account)
	}
	return c, nil
}

// retryFlags is embedded in the commands that hand the gateway something to deliver.
type retryFlags struct {
	gatewayFlags
	RetryFor time.Duration `default:"1m" help:"How long to go on trying when the gateway stops answering."`
}

func (r *retryFlags) connectPatiently(note func(format string, args ...any)) (*client.Client, error) {
	return r.connect(client.Config{
		// The client reads a RetryFor of 0 as its default, so --retry-for 0 is passed as the shortest time instead.
		RetryFor: max(r.RetryFor, time.Nanosecond),
		OnRetry: func(err error, wait time.Duration) {
			note("Trying again in %s: %s", wait.Round(10*time.Millisecond), err)
		},
	})
}

// reach fails at once if nothing listens at the URL. At a command's start that is
// more likely a wrong address than a restart, and not worth a minute of retries.
func reach(ctx context.Context, c *client.Client) error {
	if err := c.Health(ctx); unreachable(err) {
		return err
	}
	return nil
}

func unreachable(err error) bool {
	call, ok := errors.AsType[*url.Error](err)
	if !ok {
		return false
	}
	failure, ok := errors.AsType[*net.OpError](call)
	return ok && failure.Op == "dial"
}

func hintFor(err error) string {
	switch {
	case client.Status(err) == http.StatusUnauthorized:
		return "Are these the credentials of this gateway? " + loadAdminEnv
	case client.Status(err) == http.StatusNotFound && unknownID.MatchString(err.Error()):
		return "If it is another account's, `waggle find ID` tells an admin whose, and --account acts for that one."
	case client.Status(err) != 0 && strings.Contains(err.Error(), api.HeaderAccount):
		return "For a command, " + api.HeaderAccount + " is --account, or the variable " + envAccount + "."
	case unreachable(err):
		return "Is `waggle serve` running, and is WAGGLE_URL its address?"
	default:
		return ""
	}
}
