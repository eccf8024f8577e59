package console

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sourcesOf(t *testing.T, pattern string) map[string]string {
	t.Helper()
	names, err := filepath.Glob(pattern)
	check(t, err)
	sources := map[string]string{}
	for _, name := range names {
		source, err := os.ReadFile(name)
		check(t, err)
		if !strings.HasSuffix(name, "_test.go") {
			sources[name] = string(source)
		}
	}
	if len(sources) == 0 {
		t.Fatalf("no file matches %s", pattern)
	}
	return sources
}

// englishTexts returns what the code and the templates ask to have translated.
func englishTexts(t *testing.T) (texts []string) {
	const literal = `"((?:[^"\\]|\\.)*)"`
	for pattern, calls := range map[string][]string{
		"*.go":               {`\.T\(` + literal, `\.N\([^"\n]*` + literal + `, ` + literal},
		"templates/*/*.html": {`[{( ]t ` + literal, `[{( ]n [^"}]*` + literal + ` ` + literal},
	} {
		for _, source := range sourcesOf(t, pattern) {
			for _, call := range calls {
				for _, match := range regexp.MustCompile(call).FindAllStringSubmatch(source, -1) {
					texts = append(texts, match[1:]...)
				}
			}
		}
	}
	return texts
}

func TestEveryTextIsInBothLanguages(t *testing.T) {
	t.Parallel()
	var german map[string]string
	check(t, readTexts("de.json", &german))
	english, verbs := englishTexts(t), regexp.MustCompile(`%[.\d]*[a-z]`)
	for _, text := range english {
		if translation := german[text]; translation == "" {
			t.Errorf("texts/de.json lacks %q", text)
		} else if !slices.Equal(verbs.FindAllString(text, -1), verbs.FindAllString(translation, -1)) {
			t.Errorf("%q and %q take different values", text, translation)
		}
	}
	for text := range german {
		if !slices.Contains(english, text) {
			t.Errorf("nothing uses %q in texts/de.json", text)
		}
	}
}

func TestTemplatesHaveNoBareText(t *testing.T) {
	t.Parallel()
	actions, code := regexp.MustCompile(`(?s)\{\{.*?\}\}`), regexp.MustCompile(`(?s)<pre.*?</pre>|<code.*?</code>`)
	labels, tags := regexp.MustCompile(`(?:aria-label|title|alt|data-label)="([^"]*)"`), regexp.MustCompile(`<(?:"[^"]*"|[^">])*>`)
	universal := []string{"waggle", "URL", "ID", "HTTP", "webhook.test"}
	for name, source := range sourcesOf(t, "templates/*/*.html") {
		markup := code.ReplaceAllString(actions.ReplaceAllString(source, " "), " ")
		texts := []string{tags.ReplaceAllString(markup, " ")}
		for _, label := range labels.FindAllStringSubmatch(markup, -1) {
			texts = append(texts, label[1])
		}
		for _, word := range regexp.MustCompile(`\pL[\pL.]*`).FindAllString(strings.Join(texts, " "), -1) {
			if !slices.Contains(universal, word) {
				t.Errorf("%s has %q outside a translation", name, word)
			}
		}
	}
}

func TestEveryPageParses(t *testing.T) {
	t.Parallel()
	v, err := newViews(Path)
	check(t, err)
	pages, err := fs.ReadDir(files, "templates/pages")
	check(t, err)
	for _, page := range pages {
		_, err := v.template(strings.TrimSuffix(page.Name(), ".html"), v.reader("", ""))
		check(t, err)
	}
}

func TestReadersGetTheirOwnForms(t *testing.T) {
	t.Parallel()
	v, err := newViews(Path)
	check(t, err)
	summer := time.Date(2026, time.July, 27, 22, 34, 56, 0, time.UTC)
	for _, c := range []struct{ accepted, zone, want string }{
		{"", "", "1,234 events, 27 Jul 2026, 22:34:56 UTC"},
		{"de-CH, en;q=0.8", "Europe/Berlin", "1.234 Ereignisse, 28.07.2026, 00:34:56 CEST"},
		{"fr, de;q=0.5", "no/such zone", "1.234 Ereignisse, 27.07.2026, 22:34:56 UTC"},
		{"en-US, de;q=0.9", "America/New_York", "1,234 events, 27 Jul 2026, 18:34:56 EDT"},
		{"ja", "../Berlin", "1,234 events, 27 Jul 2026, 22:34:56 UTC"},
	} {
		r := v.reader(c.accepted, c.zone)
		if got := r.N(1234, "%d event", "%d events") + ", " + r.fullTime(summer); got != c.want {
			t.Errorf("%q in %q reads %q, want %q", c.accepted, c.zone, got, c.want)
		}
	}
}
