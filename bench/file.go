package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/waggle/waggle/e2e/rig"
)

// fileLoad is `waggle publish` on a file of JSON Lines.
type fileLoad struct {
	stage *stage
	dir   string
	// usage is what the command had used shortly before it ended.
	usage rig.Usage
}

func (f *fileLoad) path() string { return filepath.Join(f.dir, "events.jsonl") }

func (f *fileLoad) prepare(t *tally) error {
	file, err := os.Create(f.path())
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 1<<20)
	var line []byte
	for i := range t.count {
		line = append(t.orders.appendEvent(line[:0], t.first+i), "}\n"...)
		_, _ = out.Write(line) // Flush reports it.
	}
	// Unsynced, the file would be written out during the run, in the way of the database's commits.
	return errors.Join(out.Flush(), file.Sync(), file.Close())
}

func (f *fileLoad) publish(ctx context.Context, _ *tally) error {
	binary, err := rig.Build()
	if err != nil {
		return err
	}
	as := f.stage.credentials[0]
	cmd := exec.Command(binary, "publish", "--state-dir", f.dir, f.path())
	cmd.Env = rig.Environ("WAGGLE_URL="+f.stage.subject.url,
		"WAGGLE_USERNAME="+as.Username, "WAGGLE_PASSWORD="+as.Password, "WAGGLE_API_KEY="+as.APIKey)
	command, err := rig.Spawn(cmd)
	if err != nil {
		return err
	}
	defer command.Kill()
	err = rig.Poll(ctx, func() bool {
		if usage, err := command.Usage(); err == nil && usage.PeakMemory > 0 {
			f.usage = usage
		}
		return !command.Running()
	})
	if err != nil {
		return err
	}
	if err := command.Wait(); err != nil {
		return fmt.Errorf("waggle publish: %w\n%s", err, command.Log())
	}
	return nil
}

func (f *fileLoad) close() { os.RemoveAll(f.dir) }
