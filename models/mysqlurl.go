package models

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// ownOptions are the options of MySQL's own client that a database URL may have.
var ownOptions = []string{"ssl-mode", "ssl-ca", "socket"}

// driverOptions are the options of go-sql-driver/mysql. Other names are
// refused, since the driver would send them to the server as variables.
var driverOptions = []string{
	"allowAllFiles", "allowCleartextPasswords", "allowFallbackToPlaintext", "allowNativePasswords", "allowOldPasswords",
	"charset", "checkConnLiveness", "clientFoundRows", "collation", "columnsWithAlias", "compress", "connectionAttributes",
	"interpolateParams", "loc", "maxAllowedPacket", "multiStatements", "parseTime", "readTimeout", "rejectReadOnly",
	"serverPubKey", "timeTruncate", "timeout", "tinyInt1IsBool", "tls", "writeTimeout",
}

var errURLShape = errors.New("the database must be given as mysql://user:pass@host:port/name, with characters such as / # ? % in the password percent-encoded")

// parseMySQL reads mysql://user:pass@host:port/name?options. Its errors never quote the password.
func parseMySQL(raw string) (*mysql.Config, error) {
	location, err := url.Parse(strings.TrimSpace(raw))
	if err != nil || location.Scheme != "mysql" || len(location.Path) < 2 {
		return nil, errURLShape
	}
	options, err := readOptions(location.RawQuery)
	if err != nil {
		return nil, err
	}
	config, err := driverConfig(options)
	if err != nil {
		return nil, fmt.Errorf("the database URL's options: %w", err)
	}
	switch host := location.Hostname(); {
	case options.Has("socket") && host != "" && location.Host != "localhost":
		return nil, errors.New("the database URL has both a socket and a host or port: write mysql://user:pass@localhost/name?socket=PATH")
	case options.Has("socket"):
		config.Net = "unix"
		config.Addr = options.Get("socket")
	case host == "":
		return nil, errURLShape
	default:
		config.Net = "tcp"
		config.Addr = net.JoinHostPort(host, cmp.Or(location.Port(), "3306"))
	}
	config.User = location.User.Username()
	config.Passwd, _ = location.User.Password()
	config.DBName = strings.Trim(location.Path, "/")
	if err := applySSL(config, options); err != nil {
		return nil, fmt.Errorf("the database URL's options: %w", err)
	}
	return config, nil
}

// optionName matches what can be the name of an option. Anything else is probably the rest of a password with an unencoded question mark,
// and must not be quoted in an error.
var optionName = regexp.MustCompile(`^[\w.-]+$`)

func readOptions(query string) (url.Values, error) {
	options, err := url.ParseQuery(query)
	if err != nil {
		return nil, errors.New("the database URL's options must be name=value, joined with &, and with % and ; in a value percent-encoded")
	}
	for _, name := range slices.Sorted(maps.Keys(options)) {
		switch {
		case !optionName.MatchString(name):
			return nil, errURLShape
		case !slices.Contains(ownOptions, name) && !slices.Contains(driverOptions, name):
			return nil, fmt.Errorf("the database URL has the unknown option %q: it takes %s, and the options of go-sql-driver/mysql", name, strings.Join(ownOptions, ", "))
		case len(options[name]) > 1:
			return nil, fmt.Errorf("the database URL has the option %s more than once", name)
		case options.Get(name) == "":
			return nil, fmt.Errorf("the database URL's option %s has no value", name)
		}
	}
	return options, nil
}

func driverConfig(options url.Values) (*mysql.Config, error) {
	forDriver := maps.Clone(options)
	for _, name := range ownOptions {
		forDriver.Del(name)
	}
	// The driver splits a list of charsets at its commas without decoding it.
	config, err := mysql.ParseDSN("/?" + strings.ReplaceAll(forDriver.Encode(), "%2C", ","))
	if err != nil {
		return nil, err
	}
	// ParseDSN has set up TLS for its default address. With nil, the connector sets it up again for the real one.
	config.TLS = nil
	return config, nil
}

func isOnThisMachine(config *mysql.Config) bool {
	host, _, _ := net.SplitHostPort(config.Addr) // Only a socket's path has no port.
	return config.Net == "unix" || strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// applySSL gives ssl-mode and ssl-ca the meaning that they have for MySQL's own
// client, except that REQUIRED does check the server against an ssl-ca that is given.
func applySSL(config *mysql.Config, options url.Values) error {
	mode := strings.ReplaceAll(strings.ToUpper(options.Get("ssl-mode")), "-", "_")
	caFile := options.Get("ssl-ca")
	if mode == "" && caFile == "" {
		// As with MySQL's client, what crosses a network is encrypted if the server can do that.
		if !options.Has("tls") && !isOnThisMachine(config) {
			config.TLSConfig = "preferred"
		}
		return nil
	}
	if options.Has("tls") {
		return errors.New("tls does not go with ssl-mode or ssl-ca: write ssl-mode=VERIFY_IDENTITY for tls=true")
	}
	if caFile != "" && (mode == "" || mode == "REQUIRED") {
		mode = "VERIFY_CA"
	}
	roots, err := readRoots(caFile)
	if err != nil {
		return err
	}

	switch mode {
	case "DISABLED", "PREFERRED":
		if caFile != "" {
			return fmt.Errorf("ssl-mode=%s checks no certificate, so ssl-ca would have no effect: use VERIFY_CA or VERIFY_IDENTITY", mode)
		}
		if mode == "PREFERRED" {
			config.TLSConfig = "preferred"
		}
	case "REQUIRED":
		config.TLSConfig = "skip-verify"
	case "VERIFY_CA":
		if caFile == "" {
			return errors.New("ssl-mode=VERIFY_CA needs ssl-ca, the file with the authority's certificate")
		}
		config.TLS = &tls.Config{
			InsecureSkipVerify: true, //nolint:gosec // VerifyConnection checks all but the host's name.
			VerifyConnection:   func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, roots) },
		}
	case "VERIFY_IDENTITY":
		config.TLS = &tls.Config{RootCAs: roots}
	default:
		return fmt.Errorf("ssl-mode is %q, and must be DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY", options.Get("ssl-mode"))
	}
	return nil
}

// readRoots returns nil, which stands for the system's authorities, if no file is named.
func readRoots(file string) (*x509.CertPool, error) {
	if file == "" {
		return nil, nil //nolint:nilnil // That is how crypto/tls names the system's pool.
	}
	certificates, err := os.ReadFile(file) //nolint:gosec // The operator names the file.
	if err != nil {
		return nil, fmt.Errorf("ssl-ca: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(bytes.TrimPrefix(certificates, []byte("\uFEFF"))) {
		return nil, fmt.Errorf("ssl-ca: %s has no certificate in PEM format", file)
	}
	return roots, nil
}

func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	intermediates := x509.NewCertPool()
	for _, certificate := range chain[1:] {
		intermediates.AddCert(certificate)
	}
	_, err := chain[0].Verify(x509.VerifyOptions{Roots: roots, Intermediates: intermediates})
	return err
}
