package gateway

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/internal/shape"
	"github.com/waggle/waggle/internal/stencil"
	"github.com/waggle/waggle/models"
)

const (
	defaultPreviewEvents = 5
	maxPreviewEvents     = 20
	// A preview looks at the latest events a page at a time, until it has enough or reaches one of these bounds.
	previewPage     = 200
	maxPreviewPages = 25
	previewFor      = time.Second
)

// applyShape changes a condition and fields by the members of a request that are given. After an error they are unchanged.
func applyShape(where **shape.Where, fields *shape.Fields, request api.Shape) (err error) {
	newWhere := *where
	newFields := *fields
	// A null Where counts as left out, as null does for every other member.
	if len(request.Where) > 0 && request.Where.Kind() != 'n' {
		if newWhere, err = shape.ParseWhere(request.Where); err != nil {
			return in("Where", err)
		}
	}
	if request.Only != nil {
		if newFields.Only, err = shape.ParseSelection(request.Only); err != nil {
			return in("Only", err)
		}
	}
	if request.Omit != nil {
		if newFields.Omit, err = shape.ParseSelection(request.Omit); err != nil {
			return in("Omit", err)
		}
	}
	*where = newWhere
	*fields = newFields
	return nil
}

func presentShape(where *shape.Where, fields shape.Fields) api.Shape {
	return api.Shape{Where: jsontext.Value(where.String()), Only: fields.Only.Strings(), Omit: fields.Omit.Strings()}
}

// Preview returns the latest events that a webhook with some fields would get, as it would get them.
func (g *Gateway) Preview(ctx context.Context, p auth.Principal, request api.PreviewRequest) (api.Preview, error) {
	v, err := g.newPreview(ctx, p, request)
	if err != nil {
		return api.Preview{}, err
	}
	query := models.EventQuery{Period: models.Period{Since: v.webhook.Grant.Since}, Pattern: filter.All, Limit: previewPage}
	if len(v.webhook.Filters) == 1 {
		// The store can then pass over other names without reading their events.
		query.Pattern = v.webhook.Filters[0]
	}
	deadline := time.Now().Add(previewFor)
	for range maxPreviewPages {
		events, next, err := g.store.Events(ctx, p.AccountID, query)
		if err != nil {
			return api.Preview{}, err
		}
		for i := range events {
			v.examine(p, &events[i])
		}
		if next == 0 || len(v.Items) == v.limit || time.Now().After(deadline) {
			break
		}
		query.Before = next
	}
	for _, path := range v.unseen {
		if v.Examined > 0 && !slices.Contains(v.UnknownPaths, path.String()) {
			v.UnknownPaths = append(v.UnknownPaths, path.String())
		}
	}
	err = v.fillTemplate()
	return v.Preview, in("Template", err)
}

// preview is an api.Preview while it is being built.
type preview struct {
	api.Preview
	webhook models.Webhook
	limit   int
	// template is nil unless one was given.
	template *stencil.Template
	// unseen has the paths that have led to nothing so far.
	unseen []shape.Path
}

func (g *Gateway) newPreview(ctx context.Context, p auth.Principal, request api.PreviewRequest) (*preview, error) {
	v := &preview{limit: cmp.Or(request.Limit, defaultPreviewEvents)}
	if err := checkRange(v.limit, 1, maxPreviewEvents); err != nil {
		return nil, in("Limit", err)
	}
	types, err := g.typesSince(ctx, time.Now())
	if err != nil {
		return nil, err
	}
	w := &v.webhook
	if w.Filters, err = types.checkFilters(request.Filters, nil); err != nil {
		return nil, in("Filters", err)
	}
	if err := applyShape(&w.Where, &w.Fields.Fields, request.Shape); err != nil {
		return nil, err
	}
	v.unseen = slices.Concat(w.Where.Paths(), w.Fields.Only.Paths(), w.Fields.Omit.Paths())
	if !lacksTemplate(request.Template) {
		if v.template, err = stencil.Parse(request.Template); err != nil {
			return nil, in("Template", err)
		}
		v.unseen = append(v.unseen, v.template.Paths()...)
	}
	grant, err := g.previewGrant(ctx, p, request.Holder)
	if err != nil {
		return nil, err
	}
	w.Grant = *grant
	return v, nil
}

func (g *Gateway) previewGrant(ctx context.Context, p auth.Principal, holderName string) (*models.Grant, error) {
	if holderName == "" {
		return g.grantOf(ctx, p)
	}
	holder, err := g.visibleHolder(ctx, p, holderName)
	if err != nil {
		return nil, err
	}
	if p.Scopes.Allow(auth.Read) {
		// The grant is used without the usual start at the holder's first key. The caller may see older events anyway, and a new partner has
		// no newer ones to try a grant on.
		return &holder.Grant, nil
	}
	return g.grantOf(ctx, p)
}

func (v *preview) examine(p auth.Principal, e *models.Event) {
	w := &v.webhook
	parse := models.ParserOf(e)
	if e.Erased() || !w.Filters.Match(e.Name) || !w.Grant.Admits(e, parse) {
		return
	}
	v.Examined++
	document := w.Grant.Document(e, parse)
	v.unseen = slices.DeleteFunc(v.unseen, func(path shape.Path) bool { return len(document.Values(path)) > 0 })
	if len(v.Items) < v.limit && w.Where.Holds(document) {
		item := presentEvent(p, *e)
		item.Data = w.Fields.Apply(document)
		v.Items = append(v.Items, item)
	}
}
