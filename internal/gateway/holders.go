package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/mail"
	"slices"
	"strings"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/models"
)

const maxAlertAddresses = 10

// asReader returns the caller with its scopes widened for reading: the scope read sees everything in the account. Only methods that change
// nothing may use the result.
func asReader(p auth.Principal) auth.Principal {
	if p.Scopes.Allow(auth.Read) {
		p.Lent |= auth.WholeAccount &^ p.Scopes
		p.Scopes |= auth.WholeAccount
	}
	return p
}

// grantOf returns the grant that limits which of the stored events a caller may read.
func (g *Gateway) grantOf(ctx context.Context, p auth.Principal) (*models.Grant, error) {
	if p.Scopes.Allow(auth.Read) {
		return &models.Grant{}, nil
	}
	return g.grantFor(ctx, p, p.Holder)
}

// grantFor returns the grant that limits which stored events a caller may have sent to a holder. Unless the grant has its own Since, it starts
// at the holder's first key, because earlier events were not meant for that holder. There is no such start if the caller and the holder can
// both see the whole account.
func (g *Gateway) grantFor(ctx context.Context, p auth.Principal, holderName string) (*models.Grant, error) {
	holder, err := g.store.Holder(ctx, p.AccountID, holderName)
	if errors.Is(err, models.ErrNotFound) {
		// A webhook can lack a holder only if the holder's last key was revoked before waggle stored holders.
		return nil, Refuse(Conflict, "the webhook's holder %q has no key: create one for it first", holderName)
	}
	if err != nil || holder.Grant.Since != 0 {
		return &holder.Grant, err
	}
	if p.Scopes.Allow(auth.Read) {
		keys, err := g.store.HolderKeys(ctx, p.AccountID, holderName)
		if err != nil || slices.ContainsFunc(keys, seesWholeAccount) {
			return &holder.Grant, err
		}
	}
	holder.Grant.Since = cmp.Or(holder.FirstKeyAt(), models.Now())
	return &holder.Grant, nil
}

func seesWholeAccount(key models.Key) bool {
	scopes, err := auth.ParseScopes(key.Scopes)
	return err == nil && scopes.Allow(auth.Read)
}

// Holders lists the holders that the caller sees, by name: the account's, or only its own.
func (g *Gateway) Holders(ctx context.Context, p auth.Principal) (api.Page[api.Holder], error) {
	if !p.Scopes.Allow(auth.Read) {
		own, err := g.Holder(ctx, p, p.Holder)
		return api.Page[api.Holder]{Items: []api.Holder{own}}, err
	}
	holders, err := g.store.Holders(ctx, p.AccountID)
	if err != nil {
		return api.Page[api.Holder]{}, err
	}
	presented, err := g.presentHolders(ctx, p, holders)
	return api.Page[api.Holder]{Items: presented}, err
}

// Holder returns one holder with its grant.
func (g *Gateway) Holder(ctx context.Context, p auth.Principal, name string) (api.Holder, error) {
	holder, err := g.visibleHolder(ctx, p, name)
	if err != nil {
		return api.Holder{}, err
	}
	return g.presentHolder(ctx, p, holder)
}

func (g *Gateway) visibleHolder(ctx context.Context, p auth.Principal, name string) (_ models.Holder, err error) {
	switch {
	case p.Scopes.Allow(auth.Read):
		if name, err = g.spellHolder(ctx, p.AccountID, name); err != nil {
			return models.Holder{}, err
		}
	case strings.EqualFold(strings.TrimSpace(name), p.Holder):
		name = p.Holder
	default:
		return models.Holder{}, notFound(models.ErrNotFound, "holder", name)
	}
	holder, err := g.store.Holder(ctx, p.AccountID, name)
	return holder, notFound(err, "holder", name)
}

// PutHolder changes the members of a grant that are given. A holder can get its grant before its first key.
func (g *Gateway) PutHolder(ctx context.Context, p auth.Principal, name string, request api.HolderRequest) (api.Holder, error) {
	name, err := g.spellHolder(ctx, p.AccountID, name)
	if err != nil {
		return api.Holder{}, err
	}
	if name == "" {
		return api.Holder{}, in("the name", invalid("it is required: name the partner or system that gets the key"))
	}
	if err := checkLine(name); err != nil {
		return api.Holder{}, in("the name", err)
	}
	types, err := g.typesSince(ctx, time.Now())
	if err != nil {
		return api.Holder{}, err
	}
	ctx = audited(ctx, p, api.ActionGrantPut, name, changedMembers(api.HolderRequest{}, request)...)
	holder, err := g.store.ChangeHolder(ctx, p.AccountID, name, func(h *models.Holder) error {
		return applyGrant(h, request, types)
	})
	if errors.Is(err, models.ErrScopeBeyondGrant) {
		return api.Holder{}, Refuse(Conflict, "the holder %q has a key with another scope than webhooks, which would see what this grant withholds: revoke that key first", name)
	}
	if err != nil {
		return api.Holder{}, err
	}
	presented, err := g.presentHolder(ctx, p, holder)
	if err != nil {
		return api.Holder{}, err
	}
	presented.Warnings = append(presented.Warnings, g.warningsAboutPaths(ctx, p, presented.Filters, request.Shape)...)
	return presented, nil
}

// warningsAboutPaths names the paths of a new grant that the latest events do not have.
// A mistyped path in Omit or beside Not withholds nothing, and no one would notice.
func (g *Gateway) warningsAboutPaths(ctx context.Context, p auth.Principal, filters api.List, given api.Shape) []string {
	if len(given.Where)+len(given.Only)+len(given.Omit) == 0 {
		return nil
	}
	preview, err := g.Preview(ctx, p, api.PreviewRequest{Filters: filters, Shape: given})
	if err != nil {
		// The grant is stored by now, so the call must not fail.
		return []string{"the paths could not be tried on the latest events: check them with a preview"}
	}
	var warnings []string
	for _, path := range preview.UnknownPaths {
		warnings = append(warnings, fmt.Sprintf("the path %q leads to nothing in the latest events: if it is mistyped, the grant does not do what you meant", path))
	}
	return warnings
}

// spellHolder returns the stored spelling of a holder's name, which a path may give in any letter case.
// A name that no holder has stays as it is.
func (d Directory) spellHolder(ctx context.Context, account int64, name string) (string, error) {
	name = strings.TrimSpace(name)
	names, err := d.store.HolderNames(ctx, account)
	if err != nil || slices.Contains(names, name) {
		return name, err
	}
	alike := slices.DeleteFunc(names, func(known string) bool { return !strings.EqualFold(known, name) })
	switch len(alike) {
	case 0:
		return name, nil
	case 1:
		return alike[0], nil
	default:
		return "", Refuse(Conflict, "the account has the holders %q and %q: spell the name exactly", alike[0], alike[1])
	}
}

// checkNoOtherSpelling refuses a key whose holder differs only in letter case from one with a grant
// that withholds something. It is surely meant for that holder, and would get everything.
func (d Directory) checkNoOtherSpelling(ctx context.Context, key models.Key) error {
	spelled, err := d.spellHolder(ctx, key.AccountID, key.Holder)
	if err != nil || spelled == key.Holder {
		return err
	}
	holder, err := d.store.Holder(ctx, key.AccountID, spelled)
	if err != nil || !holder.Withholds() {
		return err
	}
	return Refuse(Conflict, "Holder: the account has a grant for %q: spell the name that way, or choose another", spelled)
}

func applyGrant(h *models.Holder, request api.HolderRequest, types *eventTypes) error {
	grant := &h.Grant
	if grant.Damaged {
		if request.Filters == nil {
			return invalid("Filters: the stored grant is damaged and gives nothing: give all of it again")
		}
		grant.Damaged = false
	}
	if request.Filters != nil {
		filters, err := types.checkFilters(request.Filters, grant.Filters)
		if err != nil {
			return in("Filters", err)
		}
		grant.Filters = filters
		if slices.Contains(filters, filter.All) {
			grant.Filters = nil
		}
	}
	if err := applyShape(&grant.Where, &grant.Fields, request.Shape); err != nil {
		return err
	}
	if since := models.At(request.Since); !request.Since.IsZero() {
		// A stored 0 means "since the first key", which answers show as that key's time.
		// If a caller sends that time back, 0 must be stored again, and not a fixed time.
		grant.Since = max(since, 1)
		if since == h.FirstKeyAt() && since != 0 {
			grant.Since = 0
		}
	}
	if h.Name == api.OwnerHolder && h.Withholds() {
		return Refuse(Conflict, "the holder owner stands for the account itself, so nothing can be withheld from it: give the partner a key under a name of its own")
	}
	setIfGiven(&h.MaxWebhooks, request.MaxWebhooks)
	if err := checkRange(h.MaxWebhooks, 0, api.MaxWebhooks); err != nil {
		return in("MaxWebhooks", err)
	}
	if request.AlertTo == nil {
		return nil
	}
	addresses, err := checkAddresses(request.AlertTo)
	h.AlertTo = addresses
	return in("AlertTo", err)
}

// checkAddresses returns mail addresses without the names around them.
func checkAddresses(given []string) ([]string, error) {
	if len(given) > maxAlertAddresses {
		return nil, invalid("it has %d addresses, and the limit is %d", len(given), maxAlertAddresses)
	}
	var addresses []string
	for _, text := range given {
		address, err := mail.ParseAddress(text)
		if err != nil || checkLine(text) != nil {
			return nil, invalid("%.80q is not a mail address", text)
		}
		// String quotes what needs it, and adds angle brackets.
		bare := mail.Address{Address: address.Address}
		addresses = append(addresses, strings.Trim(bare.String(), "<>"))
	}
	return addresses, nil
}

func (g *Gateway) presentHolder(ctx context.Context, p auth.Principal, holder models.Holder) (api.Holder, error) {
	presented, err := g.presentHolders(ctx, p, []models.Holder{holder})
	if err != nil {
		return api.Holder{}, err
	}
	return presented[0], nil
}

func (g *Gateway) presentHolders(ctx context.Context, p auth.Principal, holders []models.Holder) ([]api.Holder, error) {
	keys, err := g.store.Keys(ctx, p.AccountID)
	if err != nil {
		return nil, err
	}
	keyCounts := map[string]int{}
	for _, key := range keys {
		keyCounts[key.Holder]++
	}
	webhookCounts, err := g.store.WebhooksByHolder(ctx, p.AccountID)
	presented := make([]api.Holder, len(holders))
	for i, h := range holders {
		presented[i] = api.Holder{
			Name: h.Name, Filters: api.List(h.Grant.Filters), Shape: presentShape(h.Grant.Where, h.Grant.Fields),
			Since: cmp.Or(h.Grant.Since, h.FirstKeyAt()).Optional(), FirstKeyAt: h.FirstKeyAt().Optional(), MaxWebhooks: h.MaxWebhooks, AlertTo: h.AlertTo,
			Withholds: h.Withholds(), Keys: keyCounts[h.Name], Webhooks: webhookCounts[h.Name], Warnings: g.warningsAbout(h),
		}
		if len(h.Grant.Filters) == 0 && !h.Grant.Damaged {
			presented[i].Filters = api.List{filter.All}
		}
	}
	return presented, err
}

func (g *Gateway) warningsAbout(h models.Holder) []string {
	var warnings []string
	if h.Grant.Damaged {
		warnings = append(warnings, "the stored grant is damaged and gives nothing: give all of it again")
	}
	if h.FirstKeyAt() == 0 {
		warnings = append(warnings, "the holder has never had a key: the grant holds once one is created under exactly this name")
	}
	if len(h.AlertTo) > 0 && !g.SendsMail() {
		warnings = append(warnings, "AlertTo gets no mail, since the gateway was started without --smtp-url")
	}
	return warnings
}

// SendsMail reports whether alerts can be mailed.
func (g *Gateway) SendsMail() bool { return g.parts.Notifier.SendsMail() }
