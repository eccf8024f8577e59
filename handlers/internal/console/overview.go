package console

import (
	"slices"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/internal/gateway"
)

type overviewPage struct {
	attention
	// Gateway is the overview of the whole gateway. It is set only for an admin, and only if there are several accounts or nodes.
	Gateway *api.Overview
	// MoreTroubled counts the rows that the list was cut short by.
	MoreTroubled int
	NoChannel    bool

	Spans                      []tab
	Total                      gateway.Activity
	Figures                    []gateway.Activity
	Delivered, Failed, Latency chart
}

// span is a period that the charts can show.
type span struct {
	name, text string
	steps      int
	step, tick time.Duration
	tickLayout string
}

func (r reader) spans() (hour, day, week, month span) {
	return span{"1h", r.T("1 hour"), 60, time.Minute, 10 * time.Minute, "15:04"},
		span{"24h", r.T("24 hours"), 48, 30 * time.Minute, 4 * time.Hour, "15:04"},
		span{"7d", r.T("7 days"), 56, 3 * time.Hour, 24 * time.Hour, r.T("2 Jan")},
		span{"30d", r.T("30 days"), 60, 12 * time.Hour, 5 * 24 * time.Hour, r.T("2 Jan")}
}

func showStart(r *request) error {
	if !r.who.Scopes.AllowReading(auth.Webhooks) {
		return r.redirect("/sources")
	}
	var page overviewPage
	err := page.addAttention(r)
	if err == nil {
		err = page.addActivity(r)
	}
	return r.show(err, "overview", page)
}

func (p *overviewPage) addAttention(r *request) error {
	own, err := r.attentionIn(r.who)
	if err != nil {
		return err
	}
	p.attention = own
	p.MoreTroubled = cutShort(&p.Troubled, shownRows)
	p.NoChannel = r.who.Scopes.Allow(auth.WholeAccount) && !r.gateway.HasAlertChannel()
	if !r.who.Scopes.Allow(auth.Admin) || r.visiting {
		return nil
	}
	whole, err := r.gateway.Overview(r.ctx, r.who)
	if whole.Accounts > 1 || len(whole.Nodes) > 1 {
		p.Gateway = &whole
	}
	return err
}

func (p *overviewPage) addActivity(r *request) error {
	hour, day, week, month := r.spans()
	spans, over := []span{hour, day, week, month}, day
	chosen := slices.IndexFunc(spans, func(s span) bool { return s.name == r.text("Span") })
	if chosen >= 0 {
		over = spans[chosen]
	}
	series, err := r.gateway.Activity(r.ctx, r.who, over.steps, over.step)
	// If all activity is from the last hour, the chart shows that hour, since a whole day would have only a bar or two.
	if err == nil && chosen < 0 && slices.IndexFunc(series, attempted) >= day.steps-int(time.Hour/day.step) {
		over = hour
		series, err = r.gateway.Activity(r.ctx, r.who, over.steps, over.step)
	}
	if err != nil {
		return err
	}
	r.form.Set("Span", over.name)
	for _, s := range spans {
		p.Spans = append(p.Spans, r.tab("/", nil, "Span", s.name, s.text))
	}
	p.addCharts(r.reader, over, series)
	return nil
}

func (p *overviewPage) addCharts(r reader, over span, series []gateway.Activity) {
	for _, step := range slices.Backward(series) {
		if attempted(step) {
			p.Figures = append(p.Figures, step)
			p.Total.Delivered += step.Delivered
			p.Total.Events += step.Events
			p.Total.Failed += step.Failed
			p.Total.Took += step.Took * time.Duration(step.Delivered+step.Failed)
		}
	}
	p.Total.Took /= time.Duration(max(p.Total.Delivered+p.Total.Failed, 1))

	count := func(n int64) string { return r.printer.Sprint(n) }
	p.Delivered = r.chart(measure{
		class: "delivered", title: r.T("Events delivered"), spell: count, of: func(a gateway.Activity) int64 { return a.Events },
	}, over, series)
	p.Failed = r.chart(measure{
		class: "failed", title: r.T("Failed attempts"), spell: count, of: func(a gateway.Activity) int64 { return a.Failed },
	}, over, series)
	p.Latency = r.chart(measure{
		class: "latency", title: r.T("Mean response time"), mean: true,
		spell: func(ms int64) string { return r.T("%d ms", ms) }, of: func(a gateway.Activity) int64 { return a.Took.Milliseconds() },
	}, over, series)
}
