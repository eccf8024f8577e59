package dispatch

import (
	"context"
	"log/slog"
	"strconv"
	"time"
)

// nameWait is how long a lane waits to read its account's name for a log message.
const nameWait = time.Second

// logger returns a log whose lines say whose lane this is.
func (r *runner) logger() *slog.Logger {
	log := r.dispatcher.Log.With("account", r.accountName())
	if to := r.target.Load(); to.webhookID != "" {
		return log.With("holder", to.holder, "webhook", to.webhookID)
	}
	return log
}

// accountName returns the account's name, which it reads on first use. If that fails, it returns "#" and the account's id.
func (r *runner) accountName() string {
	if name := r.account.name.Load(); name != nil {
		return *name
	}
	ctx, cancel := context.WithTimeout(r.dispatcher.work, nameWait)
	defer cancel()
	names, err := r.dispatcher.Store.AccountNames(ctx, []int64{r.account.id})
	name, found := names[r.account.id]
	if err != nil || !found {
		return "#" + strconv.FormatInt(r.account.id, 10)
	}
	r.account.name.Store(&name)
	return name
}
