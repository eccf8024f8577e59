package stencil

import (
	_ "embed"
	"strings"
)

// These are the starter templates for chat services. Each puts the event's values only where its service shows
// plain text, so that a customer's name cannot become a mention or a link. docs/chat.md says where that is.
var (
	//go:embed starters/slack.json
	slack string
	//go:embed starters/teams.json
	teams string
	//go:embed starters/discord.json
	discord string
)

// Starter is a template to start from, for one chat service.
type Starter struct{ Name, Text string }

// Starters returns all starting points.
func Starters() []Starter {
	return []Starter{{"Slack", slack}, {"Teams", teams}, {"Discord", discord}}
}

// StarterNamed returns the text of a starting point whose name is given in any letter case.
func StarterNamed(name string) (text string, found bool) {
	for _, starter := range Starters() {
		if strings.EqualFold(starter.Name, strings.TrimSpace(name)) {
			return starter.Text, true
		}
	}
	return "", false
}
