package handlers

import (
	"strconv"
	"strings"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/gateway"
)

// query returns a parameter whose name may be in any letter case.
func (c *call) query(name string) string {
	for given, values := range c.Request.URL.Query() {
		if strings.EqualFold(given, name) {
			return values[0]
		}
	}
	return ""
}

// listQuery reads the parameters that all lists share.
func (c *call) listQuery() (paging api.Paging, period api.Period, err error) {
	paging.After = api.Cursor(c.query("After"))
	if text := c.query("Limit"); text != "" {
		if paging.Limit, err = strconv.Atoi(text); err != nil || paging.Limit == 0 {
			return paging, period, gateway.Refuse(gateway.Invalid, "Limit: %.20q is not a number from 1 to %d", text, api.MaxPageSize)
		}
	}
	if period.Since, err = api.ParseSince(c.query("Since"), time.UTC); err != nil {
		return paging, period, gateway.Refuse(gateway.Invalid, "Since: %s", err)
	}
	if period.Until, err = api.ParseUntil(c.query("Until"), time.UTC); err != nil {
		return paging, period, gateway.Refuse(gateway.Invalid, "Until: %s", err)
	}
	return paging, period, nil
}
