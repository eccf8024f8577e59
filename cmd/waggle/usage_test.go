package main_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/waggle/waggle/e2e/rig"
)

func TestHelpAndVersion(t *testing.T) {
	t.Parallel()
	says(t, rig.Output(t, alone(t, nil)), "serve", "demo", "publish")
	says(t, rig.Output(t, alone(t, nil, "help", "publish")), "--resume", "$WAGGLE_API_KEY")
	says(t, rig.Output(t, alone(t, []string{"WAGGLE_JSON="}, "--version")), "waggle ", "(go1.")
	says(t, rig.Output(t, alone(t, []string{"WAGGLE_JSON=true\r"}, "version")), `"Version": "`)
}

func TestNoSecretIsPrinted(t *testing.T) {
	t.Parallel()
	env := []string{"WAGGLE_PASSWORD=hunter2", "WAGGLE_API_KEY=hunter2", "WAGGLE_DATABASE=mysql://me:hunter2@127.0.0.1/db"}
	for _, command := range []string{"publish", "serve"} {
		omits(t, rig.Output(t, alone(t, env, command, "--help")), "hunter2")
	}
	for _, args := range [][]string{
		{"webhooks", "--password", "-hunter2"},
		{"webhooks", "--password", "--hunter2"},
		{"webhooks", "--password", "my", "hunter2"},
		{"webhooks", "--password=my", "hunter2"},
		{"webhooks", "--pasword=hunter2"},
		{"webhooks", "--username", "me", "--url", "http://me:hunter2@127.0.0.1"},
		{"webhooks", "add", "http://127.0.0.1/", "--header", "Authorization:", "hunter2"},
		{"serve", "mysql://me:hunter2@127.0.0.1/db"},
	} {
		result := rig.Run(t, alone(t, env, args...))
		if result.ExitCode == 0 {
			t.Errorf("%q succeeded", args)
		}
		omits(t, result.Stdout+result.Stderr, "hunter2")
	}
}

func TestMistakesGetAdvice(t *testing.T) {
	t.Parallel()
	events := filepath.Join(t.TempDir(), "a.json")
	rig.Check(t, os.WriteFile(events, []byte(numbered(1)[0]), 0o600))
	noGateway := []string{"WAGGLE_TOKEN=t", "WAGGLE_URL=http://" + rig.FreeAddress(t), "WAGGLE_STATE_DIR=" + t.TempDir()}
	for _, tc := range []struct {
		env, args []string
		code      int
		want      string
	}{
		{nil, []string{"webhooks"}, 1, "admin.env"},
		{nil, []string{"publsh"}, 2, `did you mean "publish"`},
		{nil, []string{"deliveries", "retry"}, 2, "--state"},
		{nil, []string{"deliveries", "cancel"}, 2, "--state"},
		{nil, []string{"webhooks", "replay", "1"}, 2, "--since"},
		{nil, []string{"events", "--since", "01/02/2027"}, 2, "2027-01-31"},
		{nil, []string{"account", "put", "shop", "--password", ""}, 2, "--password is empty"},
		{nil, []string{"key", "create", "shop", "--holder", "h", "--api-key", ""}, 2, "--api-key is empty"},
		{noGateway, []string{"console", "--account", ""}, 2, "--account is empty"},
		{append([]string{"WAGGLE_ACCOUNT="}, noGateway...), []string{"console"}, 1, "WAGGLE_ACCOUNT is empty"},
		{append([]string{"WAGGLE_ACCOUNT="}, noGateway...), []string{"webhooks", "list"}, 1, "WAGGLE_ACCOUNT is empty"},
		{noGateway, []string{"webhooks", "skip", "1", "--until", ""}, 2, "empty"},
		{noGateway, []string{"webhooks", "add", "https://shop.example", "--filter", ""}, 2, "--filter is empty"},
		{noGateway, []string{"webhooks", "add", "https://shop.example", "--header", "A: 1", "--header", "A: 2"}, 1, "twice"},
		{noGateway, []string{"deliveries", "cancel", "--state", "pending", "--webhook", " "}, 2, "--webhook is empty"},
		{noGateway, []string{"publish", events}, 1, "Is `waggle serve` running"},
		{noGateway, []string{"publish", "missing.json"}, 1, "missing.json"},
		{noGateway, []string{"publish", "."}, 1, "is a folder"},
	} {
		result := rig.Run(t, alone(t, tc.env, tc.args...))
		equal(t, "exit code", result.ExitCode, tc.code)
		equal(t, "stdout", result.Stdout, "")
		says(t, result.Stderr, tc.want)
		omits(t, result.Stderr, "Trying again")
	}
}
