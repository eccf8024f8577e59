package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/waggle/waggle/cmd/waggle/internal/upload"
)

// streamLinger is how long an event from a pipe waits for others to share its call.
const streamLinger = 200 * time.Millisecond

type publishCmd struct {
	File     string `arg:"" help:"The file, or - for stdin. An event is {\"Event\":\"order.updated\",\"Data\":{…}}."`
	Event    string `placeholder:"NAME" help:"The file holds bare Data objects: publish each as this event."`
	Each     string `nonempty:"" placeholder:"PATH" help:"Publish each record in this member, such as Data or result.orders. A dot is each object whole."`
	Resume   bool   `help:"Go on with the last run of this input, and publish nothing twice."`
	StateDir string `placeholder:"DIR" help:"Where to keep what --resume needs. The default is in your cache folder."`
	jsonFlag
	retryFlags
}

func (cmd *publishCmd) Run(ctx context.Context, out *output) error {
	in, err := openInput(out, cmd.File)
	if err != nil {
		return err
	}
	defer in.Close()
	bar := newProgress(out, in.size)
	c, err := cmd.connectPatiently(bar.note)
	if err != nil {
		return err
	}
	job := upload.Job{
		Client: c, Event: cmd.Event, Each: cmd.Each, Resume: cmd.Resume, StateDir: cmd.stateDir(),
		Account:    strings.ToLower(cmp.Or(cmd.Account, cmd.Username)),
		Before:     func() error { return reach(ctx, c) },
		OnProgress: bar.advance, OnNote: bar.note,
	}
	if in.size < 0 {
		job.Linger = streamLinger
	} else if cmd.File != "-" {
		if job.Path, err = filepath.Abs(cmd.File); err != nil {
			return err
		}
	}
	result, err := job.Run(ctx, in)
	bar.clear()
	if err != nil {
		return stoppedAt(in.label, result, err)
	}
	if cmd.JSON && result.Published > 0 && result.Repeated == 0 && result.Queued == 0 {
		out.note("%s", noWebhookMatched)
	}
	return out.show(cmd.JSON, result, summary(in.label, result))
}

func (cmd *publishCmd) stateDir() string {
	if cmd.StateDir != "" {
		return cmd.StateDir
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return filepath.Join(os.TempDir(), fmt.Sprintf("waggle-publish-%d", os.Getuid()))
	}
	return filepath.Join(cache, "waggle", "publish")
}

const noWebhookMatched = "No webhook matched, so nothing will be delivered. See `waggle webhooks list`."

func summary(label string, r upload.Result) view {
	var lines view
	switch {
	case r.Published+r.Repeated == 0:
		return line("Published nothing: %s holds no events.", label)
	case r.Published == 0:
		return line("Published nothing new: the gateway already had %s.", counted(r.Repeated, "event"))
	case r.Published == 1 && r.Repeated == 0:
		lines = line("Published 1 event, with the id %s.", r.LastID)
	case r.Repeated == 0:
		lines = line("Published %s.", counted(r.Published, "event"))
	default:
		lines = line("Published %s, and left out %s that the gateway already had.", counted(r.Published, "event"), counted(r.Repeated, "event"))
	}
	switch {
	case r.Queued > 0:
		return append(lines, line("Queued up to %s for webhooks.", counted(r.Queued, "notification"))...)
	case r.Repeated == 0:
		return append(lines, []string{noWebhookMatched})
	default:
		// The events that were left out may have been queued by an earlier try.
		return append(lines, line("No webhook matched the events that were not left out.")...)
	}
}

// stoppedAt says what went wrong, how far the run got, and how to go on.
func stoppedAt(label string, r upload.Result, err error) error {
	resume := "To go on, run the same command with --resume."
	if _, ok := errors.AsType[*upload.LineError](err); ok {
		err = fmt.Errorf("%s, %w", label, err)
		resume = "Repair that line, and run the same command with --resume."
	}
	var report []string
	if done := r.Published + r.Repeated; done > 0 {
		report = append(report, fmt.Sprintf("Published so far: %s, up to line %d.", counted(done, "event"), r.Line))
	}
	if r.InDoubt > 0 {
		report = append(report, fmt.Sprintf("The last call, of %s, may or may not be stored.", counted(r.InDoubt, "event")))
	}
	switch {
	case errors.Is(err, upload.ErrChanged):
		report = []string{"Restore what was published, or leave out --resume to publish all of it anew."}
	case report == nil:
		report = []string{"This run published nothing."}
	case r.Resumable:
		report = append(report, resume)
	}
	return fmt.Errorf("%w\n%s", err, strings.Join(report, "\n"))
}
