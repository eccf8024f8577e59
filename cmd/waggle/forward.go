package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
	"github.com/waggle/waggle/dispatch"
	"github.com/waggle/waggle/echo"
	"github.com/waggle/waggle/internal/egress"
	"github.com/waggle/waggle/internal/stencil"
	"github.com/waggle/waggle/internal/wait"
	"github.com/waggle/waggle/models"
	"github.com/waggle/waggle/wire"
)

const (
	// maxRetrying is how many deliveries may wait for a retry. At that limit, reading the feed pauses until one of them has finished.
	maxRetrying = 100
	// shownAnswerLength is how much of the receiver's answer a line shows.
	shownAnswerLength = 200
)

// forwarder delivers the feed's events to one URL, as the gateway does for a webhook.
type forwarder struct {
	url, secret string
	format      wire.Format
	// template is nil unless the format needs one.
	template   *stencil.Template
	headers    []egress.Header
	properties []byte
	gaps       []time.Duration

	sender *egress.Client
	out    *output
	asJSON bool
	// sending is held during a request, so that the receiver gets one at a time.
	sending sync.Mutex
}

// forwarded is a line of `listen --forward --json`.
type forwarded struct {
	ID     string `json:"Id"`
	Events []string
	api.Attempt
}

func (cmd *listenCmd) forward(ctx context.Context, out *output) error {
	f, err := cmd.newForwarder(out)
	if err != nil {
		return err
	}
	defer f.sender.Close()
	// A laptop sleeps and changes networks, so the feed is tried for as long as the command runs.
	patient := retryFlags{gatewayFlags: cmd.gatewayFlags, RetryFor: 365 * 24 * time.Hour}
	c, err := patient.connectPatiently(out.note)
	if err != nil {
		return err
	}
	query := cmd.query()
	query.Limit = api.DefaultBatchSize
	first, err := c.Once().FeedPage(ctx, query)
	if err != nil {
		return err
	}
	if f.format.ShakesHands {
		if err := echo.Shake(ctx, f.sender, f.url, f.headers); err != nil {
			return fmt.Errorf("--forward: %w", err)
		}
		out.note("%s  GET  handshake passed", clock())
	}
	if cmd.Secret == "" {
		out.note("Signing with %s. Give the receiver this secret, or choose one with --secret.", f.secret)
	}
	out.note("Forwarding events in the format %s. End with Ctrl-C.", f.format.Name)

	query.After = first.Next
	if err := f.run(ctx, c, query, first.Items); ctx.Err() == nil {
		return err
	}
	return nil
}

func (cmd *listenCmd) newForwarder(out *output) (*forwarder, error) {
	request, err := cmd.request()
	if err != nil {
		return nil, err
	}
	format, known := wire.Lookup(cmp.Or(strings.ToLower(strings.TrimSpace(request.Format)), wire.Billbee))
	if !known {
		return nil, fmt.Errorf("--format: %q is not one of %s", request.Format, strings.Join(wire.AllNames(), ", "))
	}
	f := &forwarder{
		url: cmd.Forward, secret: cmp.Or(cmd.Secret, wire.NewSecret()), format: format, properties: request.Properties,
		out: out, asJSON: cmd.JSON,
	}
	if _, err := egress.ParseURL(f.url); err != nil {
		return nil, fmt.Errorf("--forward: %w", err)
	}
	if err := format.CheckSecret(f.secret); err != nil {
		return nil, fmt.Errorf("--secret: %w", err)
	}
	if (format.Name == wire.Template) != (request.Template != nil) {
		return nil, errors.New("--template goes with the format template, and with no other")
	}
	if request.Template != nil {
		f.template, err = stencil.Parse(request.Template)
		if err != nil {
			return nil, fmt.Errorf("--template: %w", err)
		}
	}
	var unsent []string
	f.headers, unsent = dispatch.SplitHeaders(request.Headers)
	if len(unsent) > 0 {
		return nil, fmt.Errorf("--header %s cannot be sent: HTTP cannot carry that name, or waggle sets it itself", unsent[0])
	}
	for _, gap := range cmd.RetrySchedule {
		f.gaps = append(f.gaps, gap.Duration)
	}
	if f.gaps == nil {
		f.gaps = []time.Duration{time.Second, 5 * time.Second, 15 * time.Second, time.Minute, 5 * time.Minute}
	}
	// The URL is the developer's own choice, so private addresses are allowed.
	f.sender = egress.New(egress.Config{OwnNetwork: true, UserAgent: "waggle/" + buildVersion()})
	return f, nil
}

// run delivers the events in first, and then follows the feed. A failed delivery is retried in the background while later ones go out.
func (f *forwarder) run(ctx context.Context, c *client.Client, query api.FeedQuery, first []api.Event) error {
	work, ctx := errgroup.WithContext(ctx)
	work.SetLimit(1 + maxRetrying)
	deliver := func(events []api.Event) error {
		for _, message := range f.messages(events) {
			answer, err := f.attempt(ctx, message)
			if err != nil {
				return err
			}
			if !answer.delivered {
				work.Go(func() error { return f.retry(ctx, message, answer) })
			}
		}
		return nil
	}
	work.Go(func() error {
		if err := deliver(first); err != nil {
			return err
		}
		for page, err := range c.Follow(ctx, query) {
			if err != nil {
				return err
			}
			if err := deliver(page.Items); err != nil {
				return err
			}
		}
		return nil
	})
	return work.Wait()
}

// messages forms the deliveries for some events, with the gateway's bound on the size of a batch.
func (f *forwarder) messages(events []api.Event) []wire.Message {
	var messages []wire.Message
	var ids models.IDSource
	size := 0
	for _, e := range events {
		event := wire.Event{Name: e.Event, Module: e.Module, At: e.CreatedAt, Data: e.Data}
		size += wire.NotificationSize(event)
		if len(messages) == 0 || !f.format.Batches || size > wire.MaxBatchBytes {
			var random [8]byte
			rand.Read(random[:])
			messages = append(messages, wire.Message{ID: ids.Next(models.Now(), random), Attempt: 1, Properties: f.properties})
			size = wire.EnvelopeSize(f.properties) + wire.NotificationSize(event)
		}
		last := &messages[len(messages)-1]
		last.Events = append(last.Events, event)
	}
	return messages
}

// verdict is what an answer means for the next attempt.
type verdict struct {
	delivered  bool
	retryAfter time.Duration
}

func (f *forwarder) retry(ctx context.Context, message wire.Message, last verdict) (err error) {
	for _, gap := range f.gaps {
		if !wait.For(ctx, max(gap, last.retryAfter)) {
			return ctx.Err()
		}
		message.Attempt++
		last, err = f.attempt(ctx, message)
		if last.delivered || err != nil {
			return err
		}
	}
	f.out.note("%s  %s  given up after %s", clock(), f.format.SpellID(message.ID), counted(message.Attempt, "attempt"))
	return nil
}

// attempt makes one request and shows its answer. An error ends the command.
func (f *forwarder) attempt(ctx context.Context, message wire.Message) (verdict, error) {
	f.sending.Lock()
	defer f.sending.Unlock()
	result := forwarded{ID: f.format.SpellID(message.ID), Attempt: api.Attempt{Number: message.Attempt, At: time.Now().UTC()}}
	for _, event := range message.Events {
		result.Events = append(result.Events, event.Name)
	}
	response, err := f.send(ctx, message)
	if ctx.Err() != nil {
		return verdict{}, ctx.Err()
	}
	result.DurationMs = time.Since(result.At).Milliseconds()
	result.Status = response.Status
	result.Response = strings.ToValidUTF8(string(response.Body), "\uFFFD")
	result.Error = dispatch.Failure(response, err)
	if err := f.show(result); err != nil {
		return verdict{}, err
	}
	if response.Status == http.StatusGone && f.format.PausesOnGone {
		return verdict{}, errors.New("the receiver answered 410 Gone, at which the gateway pauses a webhook")
	}
	return verdict{delivered: result.Error == "", retryAfter: dispatch.RetryAfter(response)}, nil
}

func (f *forwarder) send(ctx context.Context, message wire.Message) (egress.Response, error) {
	body, err := dispatch.AppendBody(nil, f.format, f.template, message)
	if err != nil {
		return egress.Response{}, err
	}
	request := egress.Request{Method: http.MethodPost, URL: f.url, Body: body}
	request.Headers = append(request.Headers, f.headers...)
	f.format.Sign(message, body, []string{f.secret}, time.Now(), func(name, value string) {
		request.Headers = append(request.Headers, egress.Header{Name: name, Value: value})
	})
	return f.sender.Do(ctx, request)
}

func (f *forwarder) show(result forwarded) error {
	if f.asJSON {
		return f.out.json(result)
	}
	contents := counted(len(result.Events), "event")
	if len(result.Events) == 1 {
		contents = result.Events[0]
	}
	if result.Number > 1 {
		contents += fmt.Sprintf(", attempt %d", result.Number)
	}
	outcome := cmp.Or(result.Error, fmt.Sprintf("%d %s", result.Status, http.StatusText(result.Status)))
	text := fmt.Sprintf("%s  POST %s  %s  %s (%d ms)  %s", clock(), result.ID, contents, outcome, result.DurationMs, shorten(strings.TrimSpace(result.Response), shownAnswerLength))
	return f.out.show(false, nil, line("%s", strings.TrimSpace(text)))
}
