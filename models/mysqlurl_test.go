package models

import (
	"strings"
	"testing"
)

func TestDatabaseURLsLeadWhereTheySay(t *testing.T) {
	for raw, want := range map[string]string{
		"mysql://u:p%2F%3F@db.example/shop":                  "u p/? tcp db.example:3306 shop",
		"mysql://u@[2001:db8::1]:3307/shop/\r\n":             "u  tcp [2001:db8::1]:3307 shop",
		"mysql://u:p@localhost/shop?socket=/run/mysql.sock":  "u p unix /run/mysql.sock shop",
		"mysql://u:p@/shop?socket=%2Frun%2Fmysql.sock":       "u p unix /run/mysql.sock shop",
		"mysql://u:p@db/shop?loc=Europe/Berlin&timeout=1s&":  "u p tcp db:3306 shop",
		"mysql://u:p@db/shop?charset=utf8mb4,utf8&tls=false": "u p tcp db:3306 shop",
	} {
		config, err := parseMySQL(raw)
		if err != nil {
			t.Errorf("%q: %v", raw, err)
			continue
		}
		if got := strings.Join([]string{config.User, config.Passwd, config.Net, config.Addr, config.DBName}, " "); got != want {
			t.Errorf("%q: got %q, want %q", raw, got, want)
		}
	}
}

func TestADatabaseOnAnotherMachineIsAskedForTLS(t *testing.T) {
	for raw, want := range map[string]string{
		"mysql://u@db.example/shop":                   "preferred",
		"mysql://u@192.0.2.1/shop":                    "preferred",
		"mysql://u@db.example/shop?ssl-mode=disabled": "",
		"mysql://u@db.example/shop?tls=false":         "false",
		"mysql://u@LocalHost/shop":                    "",
		"mysql://u@127.0.0.1/shop":                    "",
		"mysql://u@[::1]/shop":                        "",
		"mysql://u@/shop?socket=/run/mysql.sock":      "",
	} {
		config, err := parseMySQL(raw)
		if err != nil || config.TLSConfig != want {
			t.Errorf("%s: got %+v, %v, want %q", raw, config, err, want)
		}
	}
}

func TestBadDatabaseURLsAreRefusedByNameAndWithoutThePassword(t *testing.T) {
	const base = "mysql://u:hunter2@db/shop?"
	for raw, want := range map[string]string{
		"postgres://u:hunter2@db/shop":                     "mysql://user:pass",
		"mysql://u:hunter2@/shop":                          "mysql://user:pass",
		"mysql://u:12/3?hunter2@db/shop":                   "percent-encoded",
		base + "useSSL=true":                               `unknown option "useSSL"`,
		base + "autocommit=0":                              `unknown option "autocommit"`,
		base + "strict=true":                               `unknown option "strict"`,
		base + "ssl-mode":                                  "ssl-mode has no value",
		base + "ssl-mode=on":                               `ssl-mode is "on"`,
		base + "ssl-mode=REQUIRED&ssl-mode=DISABLED":       "ssl-mode more than once",
		base + "ssl-mode=VERIFY_CA":                        "needs ssl-ca",
		base + "ssl-mode=REQUIRED&tls=true":                "tls does not go with",
		base + "ssl-ca=missing/ca.pem":                     "missing/ca.pem",
		base + "ssl-ca=mysqlurl.go":                        "no certificate",
		base + "socket=/run/mysql.sock":                    "both a socket and a host",
		base + "timeout=soon":                              "soon",
		"mysql://u:hunter2@localhost:3306/shop?socket=/s":  "both a socket and a host or port",
		"mysql://u:hunter2@localhost/shop?socket=/run/%zz": "percent-encoded",
	} {
		_, err := parseMySQL(raw)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", raw, err, want)
		}
	}
}
