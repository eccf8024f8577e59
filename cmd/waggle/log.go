package main

import "log/slog"

// logFlags is embedded in the commands that run until they are stopped.
type logFlags struct {
	LogLevel  slog.Level `default:"info" help:"debug (with serve, every request), info, warn or error."`
	LogFormat string     `enum:"text,json" default:"text" help:"text or json."`
}

func (f logFlags) logger(out *output) *slog.Logger {
	options := &slog.HandlerOptions{Level: f.LogLevel}
	if f.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(out.stderr, options))
	}
	return slog.New(slog.NewTextHandler(out.stderr, options))
}
