package handlers

import (
	"cmp"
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
	read := func(name string, into *time.Time) (err error) {
		if *into, err = api.ParseTime(c.query(name)); err != nil {
			return gateway.Refuse(gateway.Invalid, "%s: %s", name, err)
		}
		return nil
	}
	err = cmp.Or(read("Since", &period.Since), read("Until", &period.Until))
	return paging, period, err
}
