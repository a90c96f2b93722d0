// Package launch is the start of a pod from the generic image: it gets the application's files by their hashes, and becomes its program.
package launch

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/flint/flint/internal/base/appfiles"
	"github.com/flint/flint/internal/cluster/backend/agent"
	"github.com/flint/flint/internal/cluster/rpc"
)

const (
	// Variable holds a pod's Order as JSON. An image may be older than the program, so a change that it would misread must raise Version.
	Variable = "FLINT_POD"
	Version  = 1
	// UploadPort is where a driver's pod waits for flint submit.
	UploadPort = "7079"
	// WorkDir is the pod's own volume.
	WorkDir = "/tmp"
	// UploadPatience is how long a driver's pod waits for its files.
	UploadPatience = 10 * time.Minute

	programName = "program"
	// networkPatience is how long an executor's pod tries to reach its driver. It is well within flint.executor.startTimeout.
	networkPatience = 15 * time.Second
)

// Order is what a pod should run.
type Order struct {
	Version    int
	Files      map[string]File // by their paths in WorkDir
	Args       []string
	From       string // the driver's file server; empty in a driver's pod
	Assignment string // of an executor
}

// File is known by its content.
type File struct {
	Hash string
	Size int64
	Path string `json:"-"` // where its sender has it
}

// Describe hashes a program, and the files that go with it.
func Describe(program string, others map[string]string) (map[string]File, error) {
	paths, files := map[string]string{programName: program}, map[string]File{}
	for name, path := range others {
		paths["files/"+name] = path
	}
	for name, path := range paths {
		content, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		hash := sha256.New()
		size, err := io.Copy(hash, content)
		if content.Close(); err != nil {
			return nil, err
		}
		files[name] = File{fmt.Sprintf("%x", hash.Sum(nil)), size, path}
	}
	return files, nil
}

// Server gives files to executors' pods.
func Server(files map[string]File) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for _, f := range files {
			if r.URL.Path == "/"+f.Hash {
				http.ServeFile(w, r, f.Path)
				return
			}
		}
		http.NotFound(w, r)
	})
}

// Main returns only if it fails.
func Main(ctx context.Context) error {
	var order Order
	if err := json.Unmarshal([]byte(os.Getenv(Variable)), &order); err != nil {
		return fmt.Errorf("this command is for pods that Flint makes, which have $%s: %w", Variable, err)
	} else if order.Version != Version {
		return fmt.Errorf("the pod's order has version %d, and this image reads version %d: build the image from the program's version of Flint", order.Version, Version)
	}
	get := order.fetch
	if order.From == "" {
		get = order.receive
	}
	if err := errors.Join(os.MkdirAll(filepath.Join(WorkDir, "files"), 0o700), get(ctx), os.Unsetenv(Variable)); err != nil {
		return err
	}
	environment := append(os.Environ(), appfiles.FolderVariable+"="+filepath.Join(WorkDir, "files"), agent.AssignmentVariable+"="+order.Assignment)
	err := syscall.Exec(filepath.Join(WorkDir, programName), order.Args, environment)
	return fmt.Errorf("cannot run the program: %w; build it for this node, with CGO_ENABLED=0", err)
}

// store keeps content under each name that has its hash, and refuses any other content.
func (o *Order) store(hash string, content io.Reader) error {
	var copies []io.Writer
	var size int64
	for name, f := range o.Files {
		if f.Hash == hash {
			file, err := os.OpenFile(filepath.Join(WorkDir, name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o700)
			if err != nil {
				return err
			}
			defer file.Close()
			copies, size = append(copies, file), f.Size
		}
	}
	sum := sha256.New()
	if _, err := io.Copy(io.MultiWriter(append(copies, sum)...), io.LimitReader(content, size)); err != nil {
		return err
	} else if fmt.Sprintf("%x", sum.Sum(nil)) != hash {
		return errors.New("a file is not the one that was submitted; it may have changed since")
	}
	return nil
}

func (o *Order) hashes() map[string]bool {
	hashes := map[string]bool{}
	for _, f := range o.Files {
		hashes[f.Hash] = true
	}
	return hashes
}

func (o *Order) fetch(ctx context.Context) error {
	secret, err := rpc.ParseSecret(os.Getenv(agent.SecretVariable))
	if err != nil {
		return err
	}
	credentials, err := rpc.NewCredentials(secret)
	if err != nil {
		return err
	}
	for _, hash := range slices.Sorted(maps.Keys(o.hashes())) {
		response, err := getOnceReachable(ctx, credentials.HTTPClient(), "http://"+o.From+"/"+hash)
		if err == nil {
			err = errors.Join(o.store(hash, response.Body), response.Body.Close())
		}
		if err != nil {
			return fmt.Errorf("fetch the program from the driver at %s, which pods must be able to reach (spark.driver.host): %w", o.From, err)
		}
	}
	return nil
}

// getOnceReachable waits for the pod's network, which under a service mesh is down until the proxy beside it has started.
func getOnceReachable(ctx context.Context, client *http.Client, url string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	for start := time.Now(); ; time.Sleep(250 * time.Millisecond) {
		response, err := client.Do(request)
		if err == nil || ctx.Err() != nil || time.Since(start) > networkPatience {
			return response, err
		}
	}
}

// receive needs no secret, since it takes nothing but the content that the pod's order names, and gives nothing out.
func (o *Order) receive(ctx context.Context) error {
	listener, err := net.Listen("tcp", net.JoinHostPort(os.Getenv(agent.IPVariable), UploadPort))
	if err != nil {
		return err
	}
	var mu sync.Mutex
	missing, whole := o.hashes(), make(chan struct{})
	server := &http.Server{ReadTimeout: UploadPatience, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		hash := filepath.Base(r.URL.Path)
		if !missing[hash] {
			return
		}
		if err := o.store(hash, r.Body); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		} else if delete(missing, hash); len(missing) == 0 {
			close(whole)
		}
	})}
	go server.Serve(listener) //nolint:errcheck // flint submit reports a server that has stopped
	select {
	case <-whole:
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_ = server.Shutdown(ctx) // it only lets the last answer out
		return nil
	case <-time.After(UploadPatience):
		return fmt.Errorf("flint submit did not send the program within %v", UploadPatience)
	}
}
