package console

import (
	"github.com/waggle/waggle/api"
)

type auditPage struct {
	Items   []api.AuditEntry
	Pager   pager
	Actions []api.Action
	// OfAll is set where the entries are those of all accounts.
	OfAll, Filtered bool
}

func listAudit(r *request) error {
	fields := r.filled("Account", "Action", "Object", "Holder", "KeyId", "Since", "Until")
	page := auditPage{Actions: api.Actions(), OfAll: r.who.SeesAllAccounts(), Filtered: len(fields) > 0}
	if r.problem != nil {
		return r.render("audit", page)
	}
	period, err := r.period()
	if err != nil {
		return err
	}
	filter := api.AuditFilter{
		Period: period, Account: r.text("Account"), Action: r.text("Action"),
		Object: r.text("Object"), Holder: r.text("Holder"), KeyID: r.text("KeyId"),
	}
	entries, err := r.gateway.Audit(r.ctx, r.who, filter, r.paging())
	page.Items = entries.Items
	page.Pager = r.pager("/audit", fields, entries.Next)
	return r.show(err, "audit", page)
}
