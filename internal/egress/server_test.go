package egress

import (
	"strings"
	"testing"
)

func TestAServersURLAsPeopleTypeIt(t *testing.T) {
	t.Parallel()
	for raw, want := range map[string]string{
		"http://proxy":                       " at proxy:80",
		" SOCKS5://[2001:db8::1]/ \r\n":      " at [2001:db8::1]:1080",
		`http://DOM\me:a^b c@proxy:3128`:     `DOM\me a^b c at proxy:3128`,
		"http://me:3128%23x%2Fy%3Fz@w@proxy": "me 3128#x/y?z@w at proxy:80",
		"http://me%40x:p%2F100%@proxy:3128/": "me@x p/100% at proxy:3128",
	} {
		u, err := ParseServer(raw, defaultProxyPorts)
		if err != nil {
			t.Errorf("%q: %v", raw, err)
			continue
		}
		password, _ := u.User.Password()
		if got := strings.TrimSpace(u.User.Username()+" "+password) + " at " + u.Host; got != want {
			t.Errorf("%q: got %q, want %q", raw, got, want)
		}
	}
}

func TestABadServerURLIsRefusedWithoutItsPassword(t *testing.T) {
	t.Parallel()
	for raw, want := range map[string]string{
		"me:s3cret@proxy:3128":                        "must start with one of http://, https://, socks5://",
		"socks4://proxy":                              "must start with",
		"http://":                                     "host or port",
		"http://me:s3cret":                            "host or port",
		"http://proxy/s3cret.pac":                     "no path",
		"http://me:s3cret@proxy?tls=1":                "no options",
		"http://me:3128#s3cret@proxy":                 "if the # is part of its password, write it as %23",
		"http://me:s3cret@proxy/?user=me@example.com": "no path and no options",
		"http://proxy:99999":                          "port",
	} {
		if _, err := ParseServer(raw, defaultProxyPorts); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%q: got %v, want %q", raw, err, want)
		}
	}
}
