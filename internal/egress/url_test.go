package egress

import (
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestOrigin(t *testing.T) {
	t.Parallel()
	for raw, want := range map[string]string{
		"HTTPS://me:pw@Shop.Example:443/a?b#c": "https://shop.example",
		"http://shop.example:443":              "http://shop.example:443",
		"http://shop.example:/":                "http://shop.example",
		"http://shop.example:0080?x":           "http://shop.example",
		"https://Müller.example/ü":             "https://xn--mller-kva.example",
		"http://my_shop:8080":                  "http://my_shop:8080",
		"http://1und1.example":                 "http://1und1.example",
		"http://[2001:DB8:0::1]:80/":           "http://[2001:db8::1]",
		"http://[::1]:81":                      "http://[::1]:81",
		"shop.example/s3cret":                  "",
	} {
		if got := Origin(raw); got != want {
			t.Errorf("Origin(%q) = %q, want %q", raw, got, want)
		}
	}
}

func TestParseURLRefuses(t *testing.T) {
	t.Parallel()
	for words, raws := range map[string][]string{
		"must start with": {"", "/s3cret", "shop.example/s3cret", "ftp://shop.example", "http:shop.example", "http:///s3cret", "http://:80"},
		"port":            {"http://shop.example:0", "http://shop.example:65536", "http://shop.example:s3cret"},
		"character ' '":   {"http://me:s3cret@shop example/", "http://shop example:80/", "http://bü ro.example"},
		`character '\n'`:  {"http://shop.example/s3cret\nb"},
		`character '\\'`:  {`http://shop.example\s3cret`},
		"character ','":   {"http://shop,example"},
		"character '<'":   {"http://<b>"},
		"as %23":          {"http://me:s3cret#1@shop.example"},
		"as %2F":          {"http://me:s3cret/1@shop.example"},
		"as %5C":          {`http://shop.example\s3cret@other.example`},
		"host":            {"http://shop..example", "http://.", "http://[fe80::1%25eth0]", "http://[::1", "http://" + strings.Repeat("a.", 130)},
	} {
		for _, raw := range raws {
			if _, err := ParseURL(raw); err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "s3cret") {
				t.Errorf("ParseURL(%q) = %v, want %q", raw, err, words)
			}
		}
	}
}

// Check never dials, so these addresses are only text.
func TestCheck(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ allow, passed, refused string }{
		{
			passed: "shop.example localhost.example 93.184.215.14 [2606:4700::1] [::ffff:93.184.215.14] [64:ff9b::93.184.215.14]",
			refused: "localhost LOCALHOST. a.localhost 127.0.0.1 127.0.0.1. 127.1 2130706433 0X7F000001 0177.0.0.1 １２７.０.０.１ 0 0.0.0.0 " +
				"10.0.0.1 172.31.0.1 192.168.0.1 169.254.169.254 100.64.0.1 224.0.0.1 255.255.255.255 " +
				"[::] [::1] [fe80::1] [fd00::1] [ff02::1] [::ffff:10.0.0.1] [::10.0.0.1] [64:ff9b::10.0.0.1] [64:ff9b:1::1] [2002:a00:1::]",
		},
		{allow: "127.0.0.0/8", passed: "localhost 127.9.9.9 [::ffff:127.0.0.1]", refused: "[::1] 10.0.0.1 0.0.0.0 [64:ff9b::127.0.0.1]"},
		{allow: "10.1.0.0/16 fd00::/8", passed: "10.1.2.3 [fd00::1] 93.184.215.14", refused: "10.2.0.1 localhost"},
		{allow: "0.0.0.0/0 ::/0", passed: "localhost 10.0.0.1 [::1] [fe80::1] [::ffff:10.0.0.1]"},
	} {
		var config Config
		for prefix := range strings.FieldsSeq(tc.allow) {
			config.Allow = append(config.Allow, netip.MustParsePrefix(prefix))
		}
		for hosts, pass := range map[string]bool{tc.passed: true, tc.refused: false} {
			for host := range strings.FieldsSeq(hosts) {
				u, err := ParseURL("http://" + host + ":8080/hook")
				if err != nil {
					t.Fatalf("%s: %v", host, err)
				}
				if err = New(config).Check(u); (err == nil) != pass || err != nil && !strings.Contains(err.Error(), "--allow-targets") {
					t.Errorf("allowing %q, Check(%s) = %v", tc.allow, host, err)
				}
			}
		}
	}
}

func TestEverySpellingOfAnAddressIsOneOrigin(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		ip := rapid.SliceOfN(rapid.Byte(), 4, 4).Draw(t, "ip")
		spell := func(n uint32) string {
			return fmt.Sprintf(rapid.SampledFrom([]string{"%d", "0%o", "0x%x", "0X%X"}).Draw(t, "base"), n)
		}
		var host strings.Builder
		var last uint32
		dots := rapid.IntRange(0, 3).Draw(t, "dots")
		for i, b := range ip {
			if i < dots {
				host.WriteString(spell(uint32(b)) + ".")
			} else {
				last = last<<8 | uint32(b)
			}
		}
		host.WriteString(spell(last))
		if got, want := Origin("http://"+host.String()), "http://"+netip.AddrFrom4([4]byte(ip)).String(); got != want {
			t.Fatalf("%s is %s, want %s", host.String(), got, want)
		}
	})
}

func TestAnyTypedQueryArrivesWithItsMeaning(t *testing.T) {
	t.Parallel()
	allowed := regexp.MustCompile(`^(?:[\w.~!$&'()*+,;=:@/?-]|%[[:xdigit:]]{2})*$`)
	rapid.Check(t, func(t *rapid.T) {
		typed := rapid.StringMatching(`/[ -"$&-~äß€]*(%z)?\?[ -"$&-~äß€]*%`).Draw(t, "typed")
		to, err := parseTarget("http://shop.example" + typed)
		if err != nil {
			t.Fatal(err)
		}
		meaning, _ := url.PathUnescape(to.resource)
		if !allowed.MatchString(to.resource) || meaning != typed || escape(to.resource) != to.resource {
			t.Fatalf("%s goes out as %s", typed, to.resource)
		}
	})
}
