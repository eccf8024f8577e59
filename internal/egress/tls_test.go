package egress

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"strings"
	"testing"
	"time"
)

// issue makes a certificate for 127.0.0.1 that can sign others. Without an issuer it is self-signed.
func issue(t *testing.T, issuer *tls.Certificate, change func(*x509.Certificate)) tls.Certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	if change != nil {
		change(template)
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	leaf, err := x509.ParseCertificate(der)
	if err != nil {
		t.Fatal(err)
	}
	return tls.Certificate{Certificate: append([][]byte{der}, issuer.Certificate...), PrivateKey: key, Leaf: leaf}
}

func TestBadCertificateIsNamed(t *testing.T) {
	t.Parallel()
	expire := func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Minute) }
	root := issue(t, nil, nil)
	intermediate := issue(t, &root, nil)
	expiredIntermediate := issue(t, &root, expire)
	withoutChain := issue(t, &intermediate, nil)
	withoutChain.Certificate = withoutChain.Certificate[:1]

	for words, certificate := range map[string]tls.Certificate{
		"it is self-signed":                issue(t, nil, nil),
		"leaves out its intermediate":      withoutChain,
		"has expired":                      issue(t, &root, expire),
		"intermediate or root certificate": issue(t, &expiredIntermediate, nil),
		"another host name":                issue(t, &root, func(c *x509.Certificate) { c.IPAddresses[0] = net.IPv4(127, 0, 0, 2) }),
		"subject alternative name":         issue(t, &root, func(c *x509.Certificate) { c.IPAddresses = nil }),
		"not meant for a server":           issue(t, &root, func(c *x509.Certificate) { c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth} }),
	} {
		t.Run(words, func(t *testing.T) {
			t.Parallel()
			c := newClient(t)
			c.tls.RootCAs = x509.NewCertPool()
			c.tls.RootCAs.AddCert(root.Leaf)
			r := listen(t, &tls.Config{Certificates: []tls.Certificate{certificate}}, answering(okAnswer))
			_, err := c.Do(t.Context(), post(r.url))
			wantError(t, err, Certificate, words, true)
		})
	}
}

func TestFailedHandshakeIsNamed(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		change func(server *tls.Config)
		words  string
		unsent bool
	}{
		"TLS 1.1": {func(s *tls.Config) { s.MinVersion, s.MaxVersion = tls.VersionTLS10, tls.VersionTLS11 }, "neither TLS 1.2 nor TLS 1.3", true},
		"RSA key exchange": {func(s *tls.Config) {
			s.MaxVersion = tls.VersionTLS12
			s.CipherSuites = []uint16{tls.TLS_RSA_WITH_AES_128_GCM_SHA256}
		}, "no cipher suite", true},
		"no site":       {func(s *tls.Config) { s.Certificates = nil }, "no site for this host name", true},
		"only HTTP/3":   {func(s *tls.Config) { s.NextProtos = []string{"h3"} }, "does not offer HTTP/1.1", true},
		"mutual in 1.2": {func(s *tls.Config) { s.MaxVersion, s.ClientAuth = tls.VersionTLS12, tls.RequireAnyClientCert }, "client certificate", true},
		// In TLS 1.3 the request is on its way before the refusal arrives.
		"mutual in 1.3": {func(s *tls.Config) { s.ClientAuth = tls.RequireAnyClientCert }, "client certificate", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newClient(t)
			config := trustedTLS(c)
			tc.change(config)
			r := listen(t, config, func(p peer) {
				p.request()
				<-t.Context().Done()
			})
			_, err := c.Do(t.Context(), post(r.url))
			wantError(t, err, TLS, tc.words, tc.unsent)
		})
	}
}

func TestWrongKindOfPortIsNamed(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ scheme, answer, words string }{
		{"https", "", "it closed the connection"},
		{"https", "HTTP/1.1 400 Bad Request\r\n\r\n", "does not speak TLS"},
		{"http", "\x15\x03\x03\x00\x02\x02\x50", "speaks TLS"},
	} {
		r := listen(t, nil, func(p peer) {
			_, _ = p.Peek(1)
			p.say(tc.answer)
		})
		_, err := newClient(t).Do(t.Context(), post(strings.Replace(r.url, "http", tc.scheme, 1)))
		wantError(t, err, TLS, tc.words, tc.scheme == "https")
	}
}
