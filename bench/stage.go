package main

import (
	"context"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
)

const (
	// setUpCalls is how many calls are in flight while accounts and webhooks are made.
	setUpCalls = 8
	secretName = "bench"
	sendLabel  = "invoice"
)

// stage is a subject that is set up for a workload.
type stage struct {
	workload
	bench    *bench
	subject  *subject
	receiver *receiver
	orders   orders
	arriving orders
	// credentials has an entry for each account. The first is the admin.
	credentials []api.Credentials
	// admin calls as the first account, whose webhooks have webhookIDs.
	admin      *client.Client
	webhookIDs []string
}

// staged runs do on a new subject that is set up for w.
func (b *bench) staged(ctx context.Context, start starter, w workload, do func(*stage) error) error {
	return using(start, w, func(on *subject) error { return b.stagedOn(ctx, on, w, do) })
}

// stagedOn starts a receiver for w and registers its webhooks. The receiver stops when do returns.
func (b *bench) stagedOn(ctx context.Context, on *subject, w workload, do func(*stage) error) (err error) {
	s := &stage{
		workload: w, bench: b, subject: on, orders: newOrders(w.size),
		credentials: make([]api.Credentials, w.accounts), webhookIDs: make([]string, len(w.webhooks)),
	}
	s.arriving = s.orders.sentTo(w.webhooks)
	if s.admin, err = on.client(on.admin); err != nil {
		return err
	}
	if s.receiver, err = startReceiver(ctx, w.conduct, b.certificate); err != nil {
		return err
	}
	defer s.receiver.stop()
	group, setUp := errgroup.WithContext(ctx)
	group.SetLimit(setUpCalls)
	for account := range w.accounts {
		group.Go(func() error { return s.setUp(setUp, account) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return do(s)
}

// setUp creates an account and its webhooks. It calls with the account's own
// credentials, so that their slow first check is over before the timed run.
func (s *stage) setUp(ctx context.Context, account int) (err error) {
	s.credentials[account] = s.subject.admin
	if account > 0 {
		s.credentials[account], err = s.subject.newAccount(ctx, account)
		if err != nil {
			return err
		}
	}
	c, err := s.subject.client(s.credentials[account])
	if err != nil {
		return err
	}
	for i, request := range s.webhooks {
		request.URI, request.Secret = s.receiver.url(account, i), secret
		webhook, err := c.CreateWebhook(ctx, request)
		if err != nil {
			return err
		}
		if account == 0 {
			s.webhookIDs[i] = webhook.ID
		}
	}
	if s.via == directSends {
		_, err = c.PutSecret(ctx, secretName, api.SecretRequest{Value: secret})
	}
	return err
}

func (s *stage) openLoad() (load, error) {
	if s.via == outboxRows {
		return openOutbox(s)
	}
	if s.via != publishCommand {
		return dialCallers(s)
	}
	dir, err := os.MkdirTemp(s.bench.scratch, "publish")
	return &fileLoad{stage: s, dir: dir}, err
}

// expect tells the receiver of a new round. Serial numbers are never used twice.
func (s *stage) expect(count int) *tally {
	t := newTally(s.workload, s.orders, s.bench.nextSerial, count)
	t.arriving = s.arriving
	s.bench.nextSerial += count
	s.receiver.tally.Store(t)
	return t
}
