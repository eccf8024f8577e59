package console

import (
	"embed"
	"errors"
	"fmt"
	"html/template"
	"maps"
	"time"
	_ "time/tzdata" // Readers have zones, and Windows and small images have no database of them.

	"github.com/go-json-experiment/json"
	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

//go:embed templates texts static
var files embed.FS

// keptViews bounds the parsed templates. There is one for each page, language and zone in use.
const keptViews = 128

// views has the texts, the static files and the templates.
type views struct {
	languages language.Matcher
	german    map[string]string
	// refusals has the console's words for the gateway's refusals, by their format.
	refusals map[string]refusalTexts
	// root is where browsers reach the console: Path, after the prefix of --public-url.
	root string
	// version changes with the static files, so that browsers may keep them for good.
	version string
	parsed  *lru.Cache[viewKey, *template.Template]
}

type viewKey struct {
	page, zone string
	language   language.Tag
}

func newViews(root string) (*views, error) {
	v := &views{root: root, languages: language.NewMatcher([]language.Tag{language.English, language.German})}
	v.parsed, _ = lru.New[viewKey, *template.Template](keptViews) // The size is positive.
	var eventTypes map[string]string
	err := errors.Join(readTexts("de.json", &v.german), readTexts("de-event-types.json", &eventTypes), readTexts("refusals.json", &v.refusals))
	if err != nil {
		return nil, err
	}
	maps.Copy(v.german, eventTypes)
	v.version, err = assetVersion()
	return v, err
}

func readTexts[T any](name string, texts *map[string]T) error {
	data, err := files.ReadFile("texts/" + name)
	if err == nil {
		err = json.Unmarshal(data, texts)
	}
	if err != nil {
		return fmt.Errorf("read the console's %s: %w", name, err)
	}
	return nil
}

// reader returns the reader for an Accept-Language header and the IANA name
// of a zone. An unknown language gives English, and an unknown zone UTC.
func (v *views) reader(accepted, zone string) reader {
	r := reader{language: language.English, zone: time.UTC, refusals: v.refusals}
	if _, chosen := language.MatchStrings(v.languages, accepted); chosen == 1 {
		r.language = language.German
		r.texts = v.german
	}
	if location, err := time.LoadLocation(zone); err == nil {
		r.zone = location
	}
	r.printer = message.NewPrinter(r.language)
	return r
}

// template returns a page whose functions are bound to a reader.
func (v *views) template(page string, r reader) (*template.Template, error) {
	key := viewKey{page, r.zone.String(), r.language}
	if parsed, found := v.parsed.Get(key); found {
		return parsed, nil
	}
	parsed, err := template.New(page).Funcs(v.functions(r)).ParseFS(files, "templates/parts/*.html", "templates/pages/"+page+".html")
	if err == nil {
		v.parsed.Add(key, parsed)
	}
	return parsed, err
}
