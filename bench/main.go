// Command bench measures the built waggle binary from outside, with
// authentication and full durability on, beside a relay that stores nothing.
// Every run checks that each event arrived unchanged at each webhook.
//
//	go run ./bench                            everything, on SQLite
//	go run ./bench --scenarios throughput     one group; --list shows the names
//	go run ./bench --database "$(scripts/database start mysql)"
//
// It needs Linux. The report goes to stdout as Markdown, and progress to stderr.
// The exit status is 1 if a scenario fails; a missed target is only reported.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/bench/ceiling"
)

type options struct {
	Scenarios []string      `short:"s" placeholder:"NAME" help:"Run only these scenarios or groups: production, throughput, variants, flat."`
	List      bool          `help:"List the scenarios."`
	Database  string        `placeholder:"URL" help:"The mysql:// URL of a user who may create databases. Each run gets a new one. The default is SQLite."`
	Runs      int           `default:"3" help:"Timed runs for each side."`
	Duration  time.Duration `default:"3s" help:"About how long a timed run lasts."`
	Scale     float64       `default:"1" help:"Multiplies --duration and the numbers of stored events, accounts, hanging webhooks and retries."`
	Binary    string        `type:"existingfile" placeholder:"FILE" help:"Measure this waggle, and not one built from the checkout."`
	JSON      bool          `help:"Print JSON, with every run."`
	Profile   string        `type:"path" placeholder:"DIR" help:"Write a CPU and a heap profile of waggle for each scenario. That slows it a little."`
	Keep      string        `type:"path" placeholder:"DIR" help:"Leave the SQLite data of the scenario million in this new folder, for waggle serve --data."`
	Dir       string        `type:"existingdir" placeholder:"DIR" help:"Where to put the data meanwhile, up to 5 GB. It must be on a real disk. The default is the folder for temporary files."`
}

// Validate is called by kong.
func (o options) Validate() error {
	if o.Runs < 1 || o.Duration <= 0 || !(o.Scale > 0) {
		return errors.New("--runs, --duration and --scale must be more than 0")
	}
	if o.Keep != "" && o.Database != "" {
		return errors.New("--keep is for SQLite: leave out --database")
	}
	if entries, _ := os.ReadDir(o.Keep); len(entries) > 0 {
		return fmt.Errorf("--keep needs a new folder, and %s is not empty", o.Keep)
	}
	return nil
}

func main() {
	serveCeilingIfAsked()
	var o options
	parser := kong.Parse(&o, kong.Name("bench"), kong.Description("Measures waggle beside a relay that stores nothing."))
	parser.FatalIfErrorf(o.run())
}

// serveCeilingIfAsked runs the ceiling, a relay that stores nothing,
// if this process was started for that. It then never returns.
func serveCeilingIfAsked() {
	if accounts, err := strconv.Atoi(os.Getenv(ceilingVariable)); err == nil {
		log.Fatal(ceiling.Serve(accounts))
	}
}

func (o options) run() error {
	picked, err := pick(o.Scenarios)
	if err != nil {
		return err
	}
	if o.List {
		for _, s := range picked {
			fmt.Printf("%-16s %-11s %s\n", s.name, s.group, s.title)
		}
		return nil
	}
	debug.SetGCPercent(400) // The driver's collections would take the cores from what it measures.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	b, err := newBench(ctx, o, os.Stderr)
	if err != nil {
		return err
	}
	b.report.Command = commandLine(os.Args[1:])
	failure := b.run(ctx, picked)
	return errors.Join(failure, o.print(b.report), b.close())
}

func (o options) print(r report) (err error) {
	text := []byte(r.markdown())
	if o.JSON {
		if text, err = json.Marshal(r, jsontext.WithIndent("  ")); err != nil {
			return err
		}
		text = append(text, '\n')
	}
	_, err = os.Stdout.Write(text)
	return err
}

// commandLine leaves out the database's URL, which holds a password.
func commandLine(args []string) string {
	line := strings.Join(append([]string{"go run ./bench"}, args...), " ")
	return regexp.MustCompile(`(?i)mysql://\S+`).ReplaceAllString(line, "mysql://…")
}
