package handlers

import "github.com/waggle/waggle/api"

func listAudit(c *call) error {
	paging, period, err := c.listQuery()
	if err != nil {
		return err
	}
	filter := api.AuditFilter{
		Period: period, Account: c.query("Account"), Action: c.query("Action"),
		Object: c.query("Object"), Holder: c.query("Holder"), KeyID: c.query("KeyId"),
	}
	return c.ok(c.Gateway.Audit(c.ctx, c.who, filter, paging))
}
