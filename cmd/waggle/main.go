// Waggle is a webhook gateway: it takes events, and delivers them signed, in
// batches and with retries. Run `waggle --help` for its commands.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

// commands is the command table. A command's Run may ask for a context.Context,
// which ends at the first signal, and for the *output.
type commands struct {
	Serve   serveCmd   `cmd:"" group:"run" help:"Run the API, the console and the dispatcher."`
	Demo    demoCmd    `cmd:"" group:"run" help:"Show a registration, a publish and a verified delivery, on throwaway data."`
	Account accountCmd `cmd:"" group:"run" help:"Manage accounts, in the database."`
	Key     keyCmd     `cmd:"" group:"run" help:"Manage API keys, in the database."`
	Backup  backupCmd  `cmd:"" group:"run" help:"Copy a SQLite database, even while it is in use."`
	Copy    copyCmd    `cmd:"" group:"run" help:"Move a stopped SQLite installation to MySQL."`
	Rekey   rekeyCmd   `cmd:"" group:"run" help:"Encrypt everything anew under a new master key, while the nodes run."`

	Publish    publishCmd    `cmd:"" group:"call" help:"Publish one event, a JSON array or JSON Lines."`
	Outbox     outboxCmd     `cmd:"" group:"call" help:"Publish the rows that an application commits to a table in its MySQL."`
	Send       sendCmd       `cmd:"" group:"call" help:"Send a JSON payload straight to a URL, with retries."`
	Overview   overviewCmd   `cmd:"" group:"call" help:"See how all accounts are doing. It needs the scope admin."`
	Find       findCmd       `cmd:"" group:"call" help:"Tell what an id names, and whose that is."`
	Webhooks   webhooksCmd   `cmd:"" group:"call" help:"Register, inspect and repair webhooks."`
	Deliveries deliveriesCmd `cmd:"" group:"call" help:"See, retry and cancel deliveries."`
	Events     eventsCmd     `cmd:"" group:"call" help:"Find events, and see where they went."`
	Holders    holdersCmd    `cmd:"" group:"call" help:"See and limit what each partner gets."`
	Feed       feedCmd       `cmd:"" group:"call" help:"Print events as JSON Lines, oldest first, from a time or a position."`
	EventTypes eventTypesCmd `cmd:"" group:"call" help:"See and declare the names of events."`
	Sources    sourcesCmd    `cmd:"" group:"call" help:"Set up relays from Billbee."`
	Secrets    secretsCmd    `cmd:"" group:"call" help:"Store the named secrets that sign direct sends."`
	Alerts     alertsCmd     `cmd:"" group:"call" help:"See alerts, and try their channels."`
	Audit      auditCmd      `cmd:"" group:"call" help:"See who changed what, and when."`
	Console    consoleCmd    `cmd:"" group:"call" help:"Print a link that signs in to the web console once."`

	Listen  listenCmd  `cmd:"" group:"other" help:"For development: receive deliveries and print them, or forward a gateway's events to a local URL."`
	Health  healthCmd  `cmd:"" group:"other" help:"Exit with 0 if a gateway can store an event."`
	Version versionCmd `cmd:"" group:"other" help:"Print the version."`
}

func main() {
	os.Exit(run(os.Args[1:], &output{stdout: os.Stdout, stderr: os.Stderr}))
}

func run(args []string, out *output) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// After the first signal the handler is removed, so that a second one kills the process.
	context.AfterFunc(ctx, stop)

	tidyEnvironment()
	command, err := newParser(ctx, out).Parse(spellOut(args))
	if err == nil {
		err = checkNotEmpty(command)
	}
	if err != nil {
		out.note("waggle: %s", hideSecrets(err.Error(), args))
		out.note("Run `%s --help` for usage.", commandName(err))
		return exitUsage
	}
	if err := command.Run(); err != nil {
		out.fail(err)
		return exitFailure
	}
	return 0
}

func newParser(ctx context.Context, out *output) *kong.Kong {
	return kong.Must(&commands{},
		kong.Name("waggle"),
		kong.Description("A webhook gateway. Each flag is also the variable WAGGLE_<FLAG>, and WAGGLE_<FLAG>_FILE names a file with a secret."),
		kong.DefaultEnvars("WAGGLE"),
		kong.Resolvers(kong.ResolverFunc(valueFromFile)),
		kong.Writers(out.stdout, out.stderr),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true, WrapUpperBound: 120}),
		kong.ExplicitGroups([]kong.Group{
			{Key: "run", Title: "Run a gateway:"},
			{Key: "call", Title: "Call a gateway:"},
			{Key: "other", Title: "Other:"},
			{Key: "forward", Title: "With --forward:"},
			{Key: "gateway", Title: "Which gateway, and as whom (admin.env sets these):"},
		}),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Bind(out),
	)
}
