package console

import (
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"net/http"
	"path"
)

func assetVersion() (string, error) {
	names, err := fs.Glob(files, "static/*")
	sum := sha256.New()
	for _, name := range names {
		data, err := files.ReadFile(name)
		if err != nil {
			return "", err
		}
		sum.Write(data)
	}
	return hex.EncodeToString(sum.Sum(nil)[:6]), err
}

func (v *views) assetURL(file string) string { return path.Join(v.root, "static", v.version, file) }

func serveAsset(r *request) error {
	// Only this version's files may be cached. During an upgrade, a node may be asked for another version and answer with its own.
	if r.exchange.Param("version") == r.views.version {
		r.exchange.Header("Cache-Control", "public, max-age=31536000, immutable")
	}
	http.ServeFileFS(r.exchange.Writer, r.exchange.Request, files, "static/"+r.exchange.Param("file"))
	return nil
}
