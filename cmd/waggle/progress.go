package main

import (
	"time"

	"github.com/schollz/progressbar/v3"
)

// progress is a bar on stderr, if that is a terminal.
type progress struct {
	out *output
	bar *progressbar.ProgressBar
}

// newProgress is for an input of so many bytes, or of -1 if that is not known.
func newProgress(out *output, size int64) progress {
	if !isTerminal(out.stderr) || size == 0 {
		return progress{out: out}
	}
	return progress{out: out, bar: progressbar.NewOptions64(size,
		progressbar.OptionSetWriter(out.stderr),
		progressbar.OptionSetWidth(25),
		progressbar.OptionThrottle(100*time.Millisecond),
		// The spinner's timer is turned off, since it would draw over notes, and go on after the end.
		progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionClearOnFinish(),
	)}
}

func (p progress) advance(events int, bytes int64) {
	if p.bar != nil {
		p.bar.Describe(counted(events, "event"))
		_ = p.bar.Set64(bytes) // It fails only for a file that has grown.
	}
}

func (p progress) note(format string, args ...any) {
	p.clear()
	p.out.note(format, args...)
}

func (p progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}
