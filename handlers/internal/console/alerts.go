package console

import (
	"strings"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/gateway"
)

type alertsPage struct {
	Items      []api.Alert
	Pager      pager
	HasChannel bool
}

func listAlerts(r *request) error {
	alerts, err := r.gateway.Alerts(r.ctx, r.who, r.paging())
	return r.show(err, "alerts", alertsPage{alerts.Items, r.pager("/alerts", nil, alerts.Next), r.gateway.HasAlertChannel()})
}

func testAlerts(r *request) error {
	results, err := r.gateway.TestAlerts(r.ctx, r.who)
	if err == nil && len(results.Items) == 0 {
		return objection{gateway.Conflict, "", r.T("No alert channel is set.")}
	}
	var failures []string
	for _, result := range results.Items {
		if result.Error != "" {
			failures = append(failures, result.Channel+": "+result.Error)
		}
	}
	if failures != nil {
		r.problem = &problem{Title: r.T("The test failed"), Detail: strings.Join(failures, "; ")}
		return listAlerts(r)
	}
	return r.done(err, "/alerts", r.T("Every channel took the test alert."))
}
