package main

import (
	"errors"
	"fmt"
	"os"
)

// input is a command's FILE argument, opened.
type input struct {
	*os.File
	// label is what messages call it.
	label string
	// size is -1 for a stream.
	size int64
}

// openInput opens a file, or stdin for "-".
func openInput(out *output, path string) (input, error) {
	in := input{File: os.Stdin, label: "stdin", size: -1}
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return in, err
		}
		in.File, in.label = file, path
	}
	info, err := in.Stat()
	switch {
	case err != nil:
		return in, errors.Join(err, in.Close())
	case info.IsDir():
		return in, errors.Join(fmt.Errorf("%s is a folder, not a file", in.label), in.Close())
	case info.Mode().IsRegular():
		in.size = info.Size()
	case isTerminal(in.File):
		out.note("Reading from the keyboard. End with Ctrl-D.")
	}
	return in, nil
}
