// Package openapi serves the API's description, and a browser for it.
//
// The description is openapi.yaml. The browser is Swagger UI: the two .gz files
// in docs are those of swagger-ui-dist 5.35.0, packed with `gzip -9n`, and its
// LICENSE, NOTICE and swagger-ui-bundle.js.LICENSE.txt lie beside them.
package openapi

import (
	"bytes"
	"embed"
	"fmt"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/goccy/go-yaml"
)

//go:embed openapi.yaml
var description []byte

//go:embed docs
var docs embed.FS

// policy keeps the page, into which people type credentials, from talking to any other host.
const policy = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// Spec returns the description as JSON.
func Spec() []byte { return specUnder("") }

// specUnder is Spec for a gateway that is reached under a path prefix, which it names as the server.
func specUnder(prefix string) []byte {
	description := description
	if prefix != "" {
		description = fmt.Appendf(bytes.Clone(description), "\nservers: [{url: %q}]\n", prefix)
	}
	spec, err := yaml.YAMLToJSON(description)
	if err == nil {
		err = (*jsontext.Value)(&spec).Indent(jsontext.WithIndent("  "))
	}
	if err != nil {
		panic(err) // The file is part of the binary, and a test reads it.
	}
	return spec
}

// Handler serves /openapi.json, and the browser under /docs/. prefix is the path of --public-url.
func Handler(prefix string) http.Handler {
	spec := sync.OnceValue(func() []byte { return specUnder(prefix) })
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		switch name := strings.ToLower(path.Clean(r.URL.Path)); name {
		case "/openapi.json":
			http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(spec()))
		case "/docs":
			serveFile(w, r, "index.html")
		default:
			serveFile(w, r, strings.TrimPrefix(name, "/docs/"))
		}
	})
}

// serveFile sends a packed file as it is stored, since every browser reads gzip.
func serveFile(w http.ResponseWriter, r *http.Request, name string) {
	files, _ := docs.ReadDir("docs") // The folder is embedded.
	for _, file := range files {
		plain, packed := strings.CutSuffix(file.Name(), ".gz")
		if !strings.EqualFold(plain, name) {
			continue
		}
		if packed {
			w.Header().Set("Content-Encoding", "gzip")
			w.Header().Set("Cache-Control", "max-age=3600")
		}
		content, _ := docs.ReadFile("docs/" + file.Name())
		http.ServeContent(w, r, plain, time.Time{}, bytes.NewReader(content))
		return
	}
	http.NotFound(w, r)
}
