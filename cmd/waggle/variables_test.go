package main_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/waggle/waggle/e2e/rig"
)

func fileWith(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "secret")
	rig.Check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestServeRefusesVariablesThatItWouldIgnore(t *testing.T) {
	t.Parallel()
	for variable, want := range map[string]string{
		"WAGGLE_DATABSE=hunter2":       "did you mean WAGGLE_DATABASE?",
		"WAGGLE_DATABASE_URL=hunter2":  "did you mean WAGGLE_DATABASE?",
		"WAGGLE_DATABASE_PORT=3306":    "did you mean WAGGLE_DATABASE?",
		"WAGGLE_DB=hunter2":            "did you mean WAGGLE_DATABASE?",
		"WAGGLE_DATA_DIR=/data":        "did you mean WAGGLE_DATA?",
		"WAGGLE_MASTERKEY=hunter2":     "did you mean WAGGLE_MASTER_KEY?",
		"WAGGLE_SMTP_PASSWORD=hunter2": "did you mean WAGGLE_SMTP_URL?",
		"WAGGLE_TLS_KEY_FILE=key.pem":  "did you mean WAGGLE_TLS_KEY?",

		"WAGGLE_DATABASE_FILE=mysql://me:hunter2@db/waggle":       "WAGGLE_DATABASE_FILE cannot be read",
		"WAGGLE_DATABASE_FILE=" + fileWith(t, "\n"):               "WAGGLE_DATABASE_FILE is empty",
		"WAGGLE_MASTER_KEY_FILE=" + fileWith(t, "hunter2\nother"): "on one line",
	} {
		cmd := alone(t, []string{variable}, "serve", "--listen", "127.0.0.1:0")
		result := rig.Run(t, cmd)
		says(t, result.Stderr, want)
		omits(t, result.Stderr, "hunter2")
		leftNothing(t, cmd.Dir)
	}
}

func leftNothing(t *testing.T, dir string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	rig.Check(t, err)
	equal(t, "files left behind", len(entries), 0)
}

func TestServeStartsAmongOtherVariables(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	node := rig.StartWith(t, rig.Config{Env: []string{
		"WAGGLE_URL=https://hooks.example", "WAGGLE_PASSWORD_FILE=/missing", "WAGGLE_RETRY_FOR=1m", "WAGGLE_COLOUR=red",
		"WAGGLE_PORT=tcp://10.0.0.1:80", "WAGGLE_SERVICE_HOST=10.0.0.1", "WAGGLE_SERVICE_PORT_HTTP=80", "WAGGLE_PORT_80_TCP_ADDR=10.0.0.1",
		"WAGGLE_DATABASE_PORT=tcp://10.0.0.2:3306", "WAGGLE_DATABASE_SERVICE_HOST=10.0.0.2", "WAGGLE_METRICS_PORT_9090_TCP=tcp://10.0.0.1:9090",
	}})
	node.Stop()
	says(t, node.Log(), "variables=[WAGGLE_COLOUR]", `database="SQLite in `+node.Config.Data)
}

func TestSecretsFromFiles(t *testing.T) {
	t.Parallel()
	node := rig.Start(t)
	env := []string{
		"WAGGLE_URL=" + node.URL, "WAGGLE_USERNAME=admin",
		"WAGGLE_PASSWORD_FILE=" + fileWith(t, "\ufeff"+node.Admin.Password+"\r\n"), "WAGGLE_API_KEY_FILE=" + fileWith(t, node.Admin.APIKey+"\n"),
	}
	says(t, rig.Output(t, alone(t, env, "console")), node.URL+"/console/")
	says(t, rig.Run(t, alone(t, append(slices.Clip(env), "WAGGLE_PASSWORD=other"), "console")).Stderr, "both WAGGLE_PASSWORD and WAGGLE_PASSWORD_FILE")
	if node.Config.Database != "" {
		says(t, rig.Output(t, alone(t, []string{"WAGGLE_DATABASE_FILE=" + fileWith(t, node.Config.Database+"\n")}, "account", "list")), "admin")
		says(t, node.Log(), "database=mysql://")
	}
}

func TestAccountCreateMakesNoStrayDatabase(t *testing.T) {
	t.Parallel()
	stray := alone(t, nil, "account", "create", "shop")
	result := rig.Run(t, stray)
	equal(t, "stdout", result.Stdout, "")
	says(t, result.Stderr, "--data")
	leftNothing(t, stray.Dir)
	says(t, rig.Output(t, alone(t, nil, "account", "create", "shop", "--data", "./waggle-data")), "API key")
}
