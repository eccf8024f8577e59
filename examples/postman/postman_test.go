// Package postman_test runs the collection with newman against the binary.
package postman_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/wire"
)

func TestCollectionEndsInAVerifiedDelivery(t *testing.T) {
	t.Parallel()
	secret := wire.NewSecret()
	result, receiver := walk(t, secret, "--secret", secret)
	if result.ExitCode != 0 || !strings.Contains(result.Stdout, "the webhook is deleted") {
		t.Fatalf("newman exited with %d:\n%s%s", result.ExitCode, result.Stdout, result.Stderr)
	}
	_, err := receiver.Await(`order\.updated +signature verified`)
	rig.Check(t, err)
}

func TestCollectionFailsForAReceiverThatVerifiesNothing(t *testing.T) {
	t.Parallel()
	result, _ := walk(t, wire.NewSecret())
	_, failures, _ := strings.Cut(result.Stdout, "AssertionError")
	if result.ExitCode == 0 || !strings.Contains(failures, "the receiver refuses a wrong signature") {
		t.Fatalf("newman exited with %d:\n%s%s", result.ExitCode, result.Stdout, result.Stderr)
	}
}

// walk runs the collection, with `waggle listen` and these flags as its receiver.
func walk(t *testing.T, secret string, flags ...string) (rig.Result, *rig.Child) {
	t.Helper()
	rig.SQLiteOnly(t)
	newman := exec.Command(rig.Program(t, "newman"), "run", "waggle.postman_collection.json",
		"--environment", "waggle.postman_environment.json", "--color", "off")
	node := rig.Start(t)
	receiver := rig.Background(t, node.Command(append([]string{"listen", "--listen", "127.0.0.1:0"}, flags...)...))
	url, err := receiver.Await(`http://127\.0\.0\.1:\d+/`)
	rig.Check(t, err)

	for _, variable := range []string{
		"baseUrl=" + node.URL, "password=" + node.Admin.Password, "apiKey=" + node.Admin.APIKey,
		"receiverUrl=" + url, "webhookSecret=" + secret,
	} {
		newman.Args = append(newman.Args, "--env-var", variable)
	}
	return rig.Run(t, newman), receiver
}
