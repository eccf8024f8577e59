package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/waggle/waggle/e2e/rig"
)

// bench runs scenarios, one at a time, and collects their report.
type bench struct {
	options
	report report
	log    io.Writer
	began  time.Time
	// patience is how long a webhook may go without an arrival before its missing events count as lost.
	patience time.Duration

	scratch     string
	databasePID int
	// certificate serves HTTPS, and trust is the variable that makes a subject accept it.
	certificate *tls.Config
	trust       string

	nextSerial int
	// pace holds the events a second of each label's latest run.
	pace map[string]float64
}

// newBench gets everything ready that the scenarios share. The caller must close it.
func newBench(ctx context.Context, o options, log io.Writer) (*bench, error) {
	b := &bench{options: o, log: log, began: time.Now(), patience: 30 * time.Second, nextSerial: 1, pace: map[string]float64{}}
	b.report = report{Runs: o.Runs, RunSeconds: b.runTime().Seconds(), Scale: o.Scale}
	var err error
	if b.scratch, err = os.MkdirTemp(o.Dir, "waggle-bench"); err != nil {
		return nil, err
	}
	if err := b.prepare(ctx); err != nil {
		return nil, errors.Join(err, b.close())
	}
	return b, nil
}

func (b *bench) prepare(ctx context.Context) (err error) {
	if b.report.Machine, err = describeMachine(b.scratch); err != nil {
		return err
	}
	if b.Database != "" {
		if b.report.Machine.Database, b.databasePID, err = describeServer(ctx, b.Database); err != nil {
			return err
		}
	}
	if b.Profile != "" {
		if err := os.MkdirAll(b.Profile, 0o750); err != nil {
			return err
		}
	}
	authority := filepath.Join(b.scratch, "receiver.pem")
	if b.certificate, err = loopbackCertificate(authority); err != nil {
		return err
	}
	b.trust = "SSL_CERT_FILE=" + authority
	if b.Binary != "" {
		// With this variable set, the rig builds no binary.
		return os.Setenv("WAGGLE_TEST_BINARY", b.Binary)
	}
	b.progress("building waggle")
	_, err = rig.Build()
	return err
}

func (b *bench) close() error { return os.RemoveAll(b.scratch) }

// run goes on after a scenario that fails, so that one fault does not cost all the other figures.
func (b *bench) run(ctx context.Context, picked []scenario) error {
	for i, s := range picked {
		b.progress("[%d/%d] %s: %s", i+1, len(picked), s.name, s.title)
		err := s.run(b, ctx)
		if ctx.Err() != nil {
			return errors.New("interrupted: the report has only what was finished")
		}
		if err != nil {
			b.progress("%s failed: %v", s.name, err)
			cause, _, _ := strings.Cut(err.Error(), "\n")
			b.report.Failures = append(b.report.Failures, s.name+": "+cause)
		}
	}
	if failed := len(b.report.Failures); failed > 0 {
		return fmt.Errorf("%d of %d scenarios failed", failed, len(picked))
	}
	return nil
}

func (b *bench) add(c check) {
	b.report.Checks = append(b.report.Checks, c)
	b.progress("%s: %s", c.What, c.measured())
}

func (b *bench) progress(format string, args ...any) {
	fmt.Fprintf(b.log, "%4.0fs  %s\n", time.Since(b.began).Seconds(), fmt.Sprintf(format, args...))
}

func (b *bench) scaled(count int) int { return max(1, int(math.Round(float64(count)*b.Scale))) }

func (b *bench) runTime() time.Duration { return time.Duration(float64(b.Duration) * b.Scale) }
