package console_test

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// nginxConfig names a user because nginx, if root starts it, would look for a group that Debian lacks. Others it only warns.
const nginxConfig = `daemon off;
user root;
master_process off;
pid nginx.pid;
events {}
http {
	log_format brief '$status $uri';
	access_log /dev/stderr brief;
	client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; scgi_temp_path tmp; uwsgi_temp_path tmp;
	server {
		listen %s ssl;
		ssl_certificate cert.pem;
		ssl_certificate_key key.pem;
		location /Tools/hooks/ { proxy_pass %s; }
		location / { return 418; }
	}
}`

// startNginx serves an upstream under /Tools/hooks/ with TLS, and answers 418 to whatever lacks that prefix.
func startNginx(t *testing.T, address, upstream string) *rig.Child {
	t.Helper()
	// The certificate of Go's test server is valid for 127.0.0.1.
	donor := httptest.NewTLSServer(http.NotFoundHandler())
	defer donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	rig.Check(t, err)
	folder := t.TempDir()
	for name, content := range map[string][]byte{
		"cert.pem":   pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}),
		"key.pem":    pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
		"nginx.conf": fmt.Appendf(nil, nginxConfig, address, upstream),
	} {
		rig.Check(t, os.WriteFile(filepath.Join(folder, name), content, 0o600))
	}
	nginx := rig.Background(t, exec.Command(rig.Program(t, "nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"))
	// It writes this file once it listens.
	rig.Eventually(t, "nginx to listen", func() bool {
		_, err := os.Stat(filepath.Join(folder, "nginx.pid"))
		return err == nil || !nginx.Running()
	})
	equal(t, "whether nginx runs", nginx.Running(), true)
	return nginx
}

func TestUnderAPathPrefixBehindNginx(t *testing.T) {
	rig.SQLiteOnly(t)
	t.Parallel()
	// With a slash after its upstream, nginx removes the prefix. Without one it passes it on.
	for name, slash := range map[string]string{"removed": "/", "passed on": ""} {
		t.Run(name, func(t *testing.T) {
			address := rig.FreeAddress(t)
			public := "https://" + address + "/Tools/hooks"
			node := rig.Start(t, "--retry-schedule", "50ms", "--public-url", public+"/")
			nginx := startNginx(t, address, node.URL+slash)
			s := shop{Account: node.NewAccount(api.ScopeAdmin), t: t, node: node, receiver: rig.NewReceiver(t), scopes: []string{api.ScopeAdmin}}
			b := openBrowser(t, public, "en", chromedp.IgnoreCertErrors)

			b.load(chromedp.Navigate(public + "/"))
			equal(t, "the first page", b.address(), "/sign-in")
			b.open("/webhooks/new")
			b.set("Username", s.Username)
			b.set("Password", s.Password)
			b.set("ApiKey", s.APIKey)
			b.follow(".primary")
			b.fill("WebHookUri", s.receiver.URL)
			b.follow("#save")
			b.follow("#done")
			s.publish(`{}`)
			b.await("#deliveries", "Delivered")
			checkCookies(b, "/Tools/hooks/console")

			b.follow("#sign-out")
			b.enter(s)
			if slash != "" {
				checkAllLinks(s, b, public)
			}
			checkDescriptionPage(s, b, public)
			lacks(t, nginx.Log(), "418 /console", "418 /docs", "418 /api", "418 /openapi", "404 /")
		})
	}
}

func checkCookies(b *browser, path string) {
	b.t.Helper()
	jar, err := chromedp.Call(b.ctx, network.GetCookies, network.GetCookiesParams{})
	rig.Check(b.t, err)
	var names []string
	for _, cookie := range jar.Cookies {
		names = append(names, cookie.Name)
		equal(b.t, "the path and Secure of "+cookie.Name, fmt.Sprint(cookie.Path, cookie.Secure), fmt.Sprint(path, true))
	}
	holds(b.t, strings.Join(names, " "), "waggle_session", "waggle_zone")
}

func checkAllLinks(s shop, b *browser, public string) {
	const outside = `[...document.querySelectorAll("*")]
		.flatMap(e => ["href", "src", "action", "formaction", "hx-get", "data-address"].map(name => e.getAttribute(name)))
		.find(address => address && !new URL(address, location).href.startsWith(%q))`
	for path := range s.everyPage("text", `"text"`) {
		b.open(path)
		equal(s.t, "the link on "+path+" that lacks the prefix", b.script(outside, public+"/console/"), "undefined")
	}
	b.open("/sources")
	holds(s.t, b.text("#url-0"), public+"/relay/")
}

// checkDescriptionPage makes a call from /docs/, first without credentials and then with them.
func checkDescriptionPage(s shop, b *browser, public string) {
	b.load(chromedp.Navigate(public + "/docs"))
	b.click("#operations-Webhooks-listFilters .opblock-summary-control")
	b.click(".try-out__btn")
	b.click(".execute")
	b.await(".live-responses-table", "the credentials are wrong or missing")
	holds(s.t, b.text(".request-url"), public+"/api/v1/webhooks/filters")

	b.click(".btn.authorize")
	run(b, chromedp.SendKeys(chromedp.CSS("#auth-bearer-value"), s.token(api.TokenRequest{}).Token+"\r"))
	b.click(".close-modal")
	b.click(".execute")
	b.await(".live-responses-table", "order.created")
}
