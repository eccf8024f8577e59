package main

import (
	"fmt"
	"slices"
	"strings"
)

// page is a Markdown text.
type page struct{ strings.Builder }

// table writes nothing if there are no rows.
func (p *page) table(heading, intro string, columns []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	fmt.Fprintf(p, "\n### %s\n\n%s\n\n", heading, intro)
	for _, row := range slices.Concat([][]string{columns, slices.Repeat([]string{"---"}, len(columns))}, rows) {
		fmt.Fprintf(p, "| %s |\n", strings.Join(row, " | "))
	}
}

func (r report) markdown() string {
	var p page
	fmt.Fprintf(&p, "## %s\n\n%s\n\n", r.Machine.Database, r.Machine)
	fmt.Fprintf(&p, "Measured with `%s`. Figures are medians of interleaved runs: %d for each side, of about %.2g s.\n", r.Command, r.Runs, r.RunSeconds)
	if r.Scale != 1 {
		fmt.Fprintf(&p, "Sizes and times are scaled by %g, while the targets and bounds are those for full scale.\n", r.Scale)
	}
	var targets, variants, costs, checks, failures [][]string
	for _, c := range r.Comparisons {
		if c.Group != groupVariants {
			targets = append(targets, append(c.speedRow(), c.target(), verdict(c.Holds)))
		} else {
			variants = append(variants, c.speedRow())
		}
		costs = append(costs, c.costRow())
	}
	for _, c := range r.Checks {
		checks = append(checks, []string{c.What, c.measured(), c.Bound, verdict(c.Holds)})
	}
	for _, failure := range r.Failures {
		failures = append(failures, []string{failure})
	}
	speed := []string{"name", "workload", "waggle", "ceiling", "share (range of the runs)"}
	p.table("Throughput", "Deliveries a second, from the first publish call to the last arrival. An event that arrives at a webhook is one delivery.\n"+
		"Events are 1 KB. The ceiling is a relay with no authentication, validation or storage.\n"+
		"Far means that the database answers 2.4 ms later.",
		slices.Concat(speed, []string{"target", "holds"}), targets)
	p.table("Variants", "Deliveries a second. What a row does not name is as in `standard-1`.", speed, variants)
	p.table("Latency, CPU and memory", "Each pair is waggle / ceiling. Latency runs from the publish call until the event has reached all its webhooks,\n"+
		"so at full load it is mostly time in a queue. CPU time is for one delivery. The driver is the publishers and the receiver.",
		[]string{"name", "answer, median ms", "latency, median ms", "latency, p99 ms", "events a request", "CPU µs", "driver's CPU µs", "peak MB"}, costs)
	p.table("Flat cost", "Memory is resident memory, in MB of 1,000,000 bytes. The time of a call is the median of "+whole(queryRepeats)+".",
		[]string{"what", "measured", "bound", "holds"}, checks)
	p.table("Failures", "These scenarios did not get to their end.", []string{"scenario"}, failures)
	return p.String()
}

func (c comparison) speedRow() []string {
	name := "`" + c.Name + "`"
	if c.TargetLagMs > 0 {
		return []string{name, c.Title + ": median from publish to arrival", unitMs.format(c.Waggle.latency()), unitMs.format(c.Ceiling.latency()), unitMs.format(c.LagMs) + " more"}
	}
	shares := make([]float64, len(c.Waggle))
	for i := range shares {
		shares[i] = c.Waggle[i].DeliveriesPerSecond / c.Ceiling[i].DeliveriesPerSecond
	}
	return []string{
		name, c.Title + c.remarks(), whole(c.Waggle.rate()), whole(c.Ceiling.rate()),
		fmt.Sprintf("%.2f (%.2f–%.2f)", c.Share, slices.Min(shares), slices.Max(shares)),
	}
}

// remarks names what few runs have, and so has no column.
func (c comparison) remarks() (text string) {
	var refusals, repeats int
	for _, run := range c.Waggle {
		refusals, repeats = refusals+run.Refusals, repeats+run.Repeats
	}
	if peak := c.Waggle.median(func(x sample) float64 { return x.CommandPeakMB }); peak > 0 {
		text += fmt.Sprintf("; %s events, the command's peak memory %s", whole(c.Waggle[0].Events), unitMB.format(peak))
	}
	if trips := c.Waggle.median(func(x sample) float64 { return x.RoundTrips }); trips > 0 {
		text += fmt.Sprintf("; %.2f round trips an event", trips)
	}
	if refusals > 0 {
		text += "; " + whole(refusals) + " calls repeated after a 503"
	}
	if repeats > 0 {
		text += "; " + whole(repeats) + " deliveries came twice"
	}
	return text
}

func (c comparison) target() string {
	switch {
	case c.TargetLagMs > 0:
		return fmt.Sprintf("at most %g ms more", c.TargetLagMs)
	case c.TargetRate > 0:
		return whole(c.TargetRate) + " a second"
	case c.TargetShare > 0:
		return unitRatio.format(c.TargetShare)
	default:
		return ""
	}
}

func (c comparison) costRow() []string {
	pair := func(figure func(sample) float64) string {
		if c.Waggle.median(figure) == 0 {
			return "–"
		}
		return decimal(c.Waggle.median(figure)) + " / " + decimal(c.Ceiling.median(figure))
	}
	cpu := pair(func(x sample) float64 { return x.SubjectCPU })
	if database := c.Waggle.median(func(x sample) float64 { return x.DatabaseCPU }); database > 0 {
		cpu += ", database " + decimal(database)
	}
	return []string{
		"`" + c.Name + "`",
		pair(func(x sample) float64 { return x.AnswerMedianMs }),
		pair(func(x sample) float64 { return x.LatencyMedianMs }),
		pair(func(x sample) float64 { return x.LatencyP99Ms }),
		pair(func(x sample) float64 { return float64(x.Deliveries) / float64(x.Requests) }),
		cpu,
		pair(func(x sample) float64 { return x.DriverCPU }),
		whole(c.Waggle.peakMB()) + " / " + whole(c.Ceiling.peakMB()),
	}
}

func verdict(holds *bool) string {
	switch {
	case holds == nil:
		return ""
	case *holds:
		return "yes"
	default:
		return "**no**"
	}
}
