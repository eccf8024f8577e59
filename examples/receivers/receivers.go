// Package receivers holds sample receivers to copy, so that the console shows
// the very files that the tests run.
package receivers

import _ "embed"

var (
	//go:embed receiver.php
	php string
	//go:embed receiver.cs
	csharp string
	//go:embed receiver.mjs
	node string
)

// SecretVariable is the environment variable from which each sample reads the webhook's secret.
const SecretVariable = "WEBHOOK_SECRET" //nolint:gosec // The name of a variable, not a credential.

// Sample is a whole receiver in one file. It answers the handshake, verifies
// all three formats, and drops repeated ids.
type Sample struct {
	Language string
	File     string
	Source   string
}

// All returns the samples.
func All() []Sample {
	return []Sample{
		{Language: "PHP", File: "receiver.php", Source: php},
		{Language: "C#", File: "receiver.cs", Source: csharp},
		{Language: "Node.js", File: "receiver.mjs", Source: node},
	}
}
