package gateway

import (
	"context"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/internal/shape"
)

// EraseEvents erases all retained events that meet a condition, as EraseEvent does one, or only counts them.
// Once it has begun, it is finished even if the caller leaves or the node is killed.
func (g *Gateway) EraseEvents(ctx context.Context, p auth.Principal, request api.EraseRequest) (api.Count, error) {
	where, err := shape.ParseWhere(request.Where)
	switch {
	case err != nil:
		return api.Count{}, in("Where", err)
	case where == nil:
		return api.Count{}, invalid(`Where: it is empty, which would erase every event: name the customer, as in {"Customer.Id":4711}`)
	case where.Holds(shape.Parse([]byte("{}"))):
		// A condition that holds for {} could erase the whole log. It usually comes
		// from a script's variable that is null, or from a mistyped path under Not.
		return api.Count{}, invalid(`Where: it also holds for events that have none of its members, and would erase them all: give a value, or add "Exists":true`)
	}
	matches := where.Sieve().Holds
	if request.DryRun {
		count, err := g.store.CountMatches(ctx, p.AccountID, matches)
		return api.Count{Count: count}, err
	}
	var paths []string
	for _, path := range where.Paths() {
		paths = append(paths, path.String())
	}
	// The condition's values name the customer, so the trail gets only its paths.
	ctx = audited(ctx, p, api.ActionEventErase, allObjects, detail("Where", paths...))
	erasure, err := g.store.BeginErasure(ctx, p.AccountID, where.String())
	if err != nil {
		return api.Count{}, err
	}
	count, err := g.store.FinishErasure(context.WithoutCancel(ctx), erasure, matches)
	return api.Count{Count: count}, err
}
