// Package environment reads the variables that name a file with a secret in it, as Docker and Kubernetes provide them.
package environment

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/waggle/waggle/api"
)

const (
	// FileSuffix ends the name of the variable that names a file with another variable's value.
	FileSuffix = "_FILE"
	// maxFileBytes is more than any setting needs.
	maxFileBytes = 64 << 10
)

// FromFile returns the content of the file in the variable NAME_FILE, without the
// line ends that editors add. It returns "" only if that variable is not set.
func FromFile(name string) (string, error) {
	variable := name + FileSuffix
	path := os.Getenv(variable)
	if path == "" {
		return "", nil
	}
	if os.Getenv(name) != "" {
		return "", fmt.Errorf("both %s and %s are set: remove one", name, variable)
	}
	content, err := read(path)
	if err != nil {
		// The variable may hold the secret itself by mistake, so its value is not repeated.
		if failure, ok := errors.AsType[*fs.PathError](err); ok {
			err = failure.Err
		}
		return "", fmt.Errorf("the file in %s cannot be read: %w", variable, err)
	}
	value := strings.Trim(string(content), "\r\n")
	switch {
	case strings.TrimSpace(value) == "":
		return "", fmt.Errorf("the file in %s is empty", variable)
	case len(content) > maxFileBytes || strings.ContainsAny(value, "\r\n"):
		return "", fmt.Errorf("the file in %s must hold only the value, on one line", variable)
	default:
		return value, nil
	}
}

func read(path string) ([]byte, error) {
	file, err := os.Open(path) //nolint:gosec // Whoever starts the program names the file.
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(api.Text(file), maxFileBytes+1))
}
