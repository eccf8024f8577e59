package outbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
)

// publish calls the gateway until each row is published, refused or held back with its account.
// It returns an error only if the gateway takes no call at all.
func (p *pass) publish(ctx context.Context, rows []row, r *result) error {
	rows = slices.DeleteFunc(slices.Clone(rows), func(candidate row) bool { return p.hasStopped(candidate.account) })
	if len(rows) == 0 {
		return nil
	}
	err := p.call(ctx, rows)
	if err == nil {
		r.published = append(r.published, rows...)
		return nil
	}
	if atFault := refusedIn(err, len(rows)); len(atFault) > 0 {
		return p.publish(ctx, p.withoutRefused(rows, atFault, r), r)
	}
	if client.Status(err) == http.StatusRequestEntityTooLarge {
		return p.publishHalves(ctx, rows, err, r)
	}
	if err := p.checkGateway(ctx); err != nil {
		return err
	}
	// The gateway is there, so the cause may be any one of these rows. Each account now gets calls of its own.
	for _, unsent := range rows {
		p.holdBack(unsent.account, setbackOf(err))
	}
	return nil
}

func (p *pass) call(ctx context.Context, rows []row) error {
	ctx, cancel := context.WithTimeout(ctx, p.callTimeout)
	defer cancel()
	events := make([]api.NewEvent, len(rows))
	for i := range rows {
		events[i] = rows[i].event
	}
	answer, err := p.gateway.Publish(ctx, events...)
	if err == nil && len(answer.IDs) != len(events) {
		return fmt.Errorf("%s answered %d events with %d ids", p.gateway.URL(), len(events), len(answer.IDs))
	}
	return err
}

// refusedIn returns the events that an error lists as refused. A 400 from a proxy lists none, so no row is marked because of it.
func refusedIn(err error, count int) []api.RefusedEvent {
	refusal, ok := errors.AsType[*client.Error](err)
	if !ok {
		return nil
	}
	return slices.DeleteFunc(refusal.Refused, func(e api.RefusedEvent) bool { return e.Index < 0 || e.Index >= count })
}

// withoutRefused handles the events that the gateway refused, and returns the remaining rows. An invalid row is marked as refused. Any other
// refusal holds back the row's account.
func (p *pass) withoutRefused(rows []row, atFault []api.RefusedEvent, r *result) []row {
	dropped := make([]bool, len(rows))
	for _, e := range atFault {
		dropped[e.Index] = true
		wrong := slices.Contains([]int{http.StatusBadRequest, http.StatusConflict, http.StatusRequestEntityTooLarge}, e.Status)
		if wrong && e.Field != api.FieldAccount {
			r.refuse(rows[e.Index], e.Status, e.Message)
			continue
		}
		p.holdBack(rows[e.Index].account, setback{status: e.Status, message: e.Message, retryAfter: time.Duration(e.RetryAfterSeconds) * time.Second})
	}
	var rest []row
	for i := range rows {
		if !dropped[i] {
			rest = append(rest, rows[i])
		}
	}
	return rest
}

// publishHalves gets past a limit on the size of a call, such as a proxy's.
func (p *pass) publishHalves(ctx context.Context, rows []row, tooLarge error, r *result) error {
	if len(rows) == 1 {
		r.refuse(rows[0], http.StatusRequestEntityTooLarge, setbackOf(tooLarge).message)
		return nil
	}
	half := len(rows) / 2
	if err := p.publish(ctx, rows[:half], r); err != nil {
		return err
	}
	return p.publish(ctx, rows[half:], r)
}

func (p *pass) holdBack(account string, cause setback) {
	if _, already := p.stopped.LoadOrStore(account, true); already {
		return
	}
	if p.holds.put(time.Now(), account, cause) {
		p.log.Warn("an account's rows are held back, and will be tried again", "account", account, "status", cause.status, "reason", cause.message)
	}
}

func (r *result) refuse(wrong row, status int, message string) {
	reason := fmt.Sprintf("%d %.1000s", status, message)
	r.refused[reason] = append(r.refused[reason], wrong)
}

// withoutMalformed refuses the rows that cannot be put into a call, and returns the others.
func (r *result) withoutMalformed(rows []row) []row {
	var good []row
	for _, candidate := range rows {
		candidate.event.Data = bytes.TrimPrefix(candidate.event.Data, []byte("\uFEFF"))
		if candidate.size > api.MaxPublishBytes {
			r.refuse(candidate, http.StatusRequestEntityTooLarge, fmt.Sprintf("Data: it has %d bytes, and the limit is 1 MiB", candidate.size))
		} else if err := checkEvent(candidate.event); err != nil {
			r.refuse(candidate, http.StatusBadRequest, err.Error())
		} else {
			good = append(good, candidate)
		}
	}
	return good
}

func checkEvent(event api.NewEvent) error {
	switch {
	case strings.TrimSpace(event.Account) == "":
		return errors.New("the account is empty")
	case event.IdempotencyKey == "":
		return errors.New("the idempotency_key is empty: leave the column out of the INSERT, and it gets a random one")
	case len(bytes.TrimSpace(event.Data)) == 0:
		return errors.New("the data is empty: give a JSON object, if only {}")
	}
	// The data is encoded two levels deep, as it will be in a call, because the encoder limits the nesting depth.
	_, err := json.Marshal([1][1]jsontext.Value{{event.Data}}, api.Verbatim())
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		err = syntax.Err
	}
	if err != nil {
		return fmt.Errorf("the data is not JSON: %w", err)
	}
	return api.CheckText(event.Data)
}
