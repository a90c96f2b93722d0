package main

import (
	"context"
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/cluster/standalone/api"
)

// become replaces this process with the program args[0]. It returns only if that fails.
func become(ctx context.Context, args []string, settings *conf.Settings) error {
	given := args[0]
	path, name, err := findOrBuild(ctx, given, api.Platform, settings)
	if err != nil {
		return err
	}
	if err := os.Setenv(conf.SubmitVariable, conf.EncodeEnvironment(settings)); err != nil {
		return err
	}
	args[0] = name
	switch err = syscall.Exec(path, args, os.Environ()); {
	case errors.Is(err, syscall.ENOEXEC):
		err = errors.New("it is not a program for this system; build it with go build, minding GOOS and GOARCH, or use --deploy-mode cluster")
	case errors.Is(err, fs.ErrPermission):
		err = fmt.Errorf("%w; give an executable file, such as go build makes, or its package's folder", err)
	}
	return fmt.Errorf("cannot run %q: %w", given, err)
}

// findOrBuild returns a program's binary and its name. It builds a package's folder for platform.
// It prefers a file in the working folder, as spark-submit does, to a command on $PATH such as sort.
func findOrBuild(ctx context.Context, program, platform string, settings *conf.Settings) (path, name string, err error) {
	info, err := os.Stat(program)
	switch {
	case err == nil && info.IsDir():
		path, err = build(ctx, program, platform, settings)
		return path, filepath.Base(path), err
	case err == nil:
		return program, program, nil
	case strings.Contains(program, "/"):
		return "", "", fmt.Errorf("cannot run %q: %w", program, errors.Unwrap(err))
	}
	if path, err = exec.LookPath(program); err != nil {
		return "", "", fmt.Errorf("cannot run %q: no such file here or on $PATH", program)
	}
	return path, program, nil
}

// build keeps each package's binary in one place, so that go build can tell when it is up to date.
func build(ctx context.Context, folder, platform string, settings *conf.Settings) (string, error) {
	source, absErr := filepath.Abs(folder)
	cache, cacheErr := os.UserCacheDir()
	if err := errors.Join(absErr, cacheErr); err != nil {
		return "", err
	}
	place := sha256.Sum256([]byte(platform + source))
	binary := filepath.Join(cache, "flint", "build", fmt.Sprintf("%x", place[:8]), filepath.Base(source))
	goos, goarch, _ := strings.Cut(platform, "/")
	// The build mode refuses a package that is not main.
	cmd := exec.CommandContext(ctx, "go", "build", "-C", source, "-buildmode=exe", "-o", binary, ".")
	cmd.Env = append(append([]string{"CGO_ENABLED=0"}, os.Environ()...), "GOOS="+goos, "GOARCH="+goarch)
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build of %q for %s failed: %w\n%s", folder, platform, err, strings.TrimSpace(string(out)))
	}
	if conf.SubmitVet.Get(settings) {
		warnOfMistakes(ctx, os.Stderr, source, binary, cmd.Env)
	}
	return binary, nil
}

func platformOf(binary string) (string, error) {
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return "", fmt.Errorf("%w; give a binary that go build made, or its package's folder", err)
	}
	built := map[string]string{}
	for _, setting := range info.Settings {
		built[setting.Key] = setting.Value
	}
	return built["GOOS"] + "/" + built["GOARCH"], nil
}
