// Package tunnel carries requests for pages from a master to its workers and drivers, over the cluster's own
// authenticated connections. So a browser needs to reach only the master, and the others' pages can stay on loopback.
package tunnel

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/flint/flint/internal/cluster/rpc"
	"github.com/flint/flint/internal/cluster/standalone/api"
)

// largestChunk keeps a large answer within gRPC's limit for one message.
const largestChunk = 1 << 20

// passedHeaders are those of an answer that reach the browser. The master sets the ones that guard its site.
var passedHeaders = []string{"Content-Type", "Content-Disposition", "Cache-Control", "Location", "WWW-Authenticate"}

// Server is a worker's or a driver's end. It has no pages until Serve.
type Server struct {
	api.UnimplementedPagesServer
	pages atomic.Pointer[http.Handler]
}

// Serve has pages answer the master's requests.
func (s *Server) Serve(pages http.Handler) { s.pages.Store(&pages) }

type tunnelledKey struct{}

// Carried reports whether a request came through the master.
func Carried(r *http.Request) bool { return r.Context().Value(tunnelledKey{}) != nil }

// Fetch implements api.PagesServer.
func (s *Server) Fetch(request *api.PageRequest, stream api.Pages_FetchServer) (err error) {
	pages := s.pages.Load()
	if pages == nil {
		return status.Error(codes.FailedPrecondition, "it serves no pages")
	}
	ctx := context.WithValue(stream.Context(), tunnelledKey{}, true)
	r, err := http.NewRequestWithContext(ctx, request.Method, "http://localhost"+request.Target, http.NoBody)
	if err != nil {
		return status.Error(codes.InvalidArgument, err.Error())
	}
	r.Header.Set("Authorization", request.Authorization)
	// net/http survives a page that panics, and gRPC would let it end the application.
	defer func() {
		if cause := recover(); cause != nil {
			err = status.Errorf(codes.Internal, "the page could not be made: %v", cause)
		}
	}()
	answer := &answer{stream: stream, header: http.Header{}}
	(*pages).ServeHTTP(answer, r)
	answer.WriteHeader(http.StatusOK)
	return answer.err
}

// answer is an http.ResponseWriter that sends chunks.
type answer struct {
	stream api.Pages_FetchServer
	header http.Header
	begun  bool
	err    error
}

func (a *answer) Header() http.Header { return a.header }

func (a *answer) WriteHeader(code int) {
	if a.begun {
		return
	}
	a.begun = true
	first := &api.PageChunk{Status: int64(code), Headers: map[string]string{}}
	for _, name := range passedHeaders {
		if value := a.header.Get(name); value != "" {
			first.Headers[name] = strings.ToValidUTF8(value, "?")
		}
	}
	a.err = a.stream.Send(first)
}

func (a *answer) Write(data []byte) (written int, err error) {
	a.WriteHeader(http.StatusOK)
	for written < len(data) && a.err == nil {
		end := min(written+largestChunk, len(data))
		// gRPC may still read a message after Send has returned.
		a.err = a.stream.Send(&api.PageChunk{Data: bytes.Clone(data[written:end])})
		written = end
	}
	return written, a.err
}

// Route is the master's end, for one worker or driver.
type Route struct {
	Address string
	Secret  rpc.Secret
	// Prefix is the path under which the master serves the pages, with no slash at its end.
	Prefix string
}

// Forward answers r with the page at target, an escaped path and query. After an error it has written nothing.
func (route Route) Forward(w http.ResponseWriter, r *http.Request, target string) error {
	credentials, err := rpc.NewCredentials(route.Secret)
	if err != nil {
		return err
	}
	conn, err := credentials.Dial(route.Address)
	if err != nil {
		return err
	}
	defer conn.Close()
	request := &api.PageRequest{Method: r.Method, Target: target, Authorization: r.Header.Get("Authorization")}
	stream, err := api.NewPagesClient(conn).Fetch(r.Context(), request)
	if err != nil {
		return rpc.Plain(r.Context(), err)
	}
	first, err := stream.Recv()
	if status.Code(err) == codes.Unimplemented {
		return errors.New("it runs an older Flint, whose pages are only on its own port")
	} else if err != nil {
		return rpc.Plain(r.Context(), err)
	}
	route.begin(w, first)
	for {
		chunk, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			_, err = w.Write(chunk.Data)
		}
		if err != nil {
			panic(http.ErrAbortHandler) // so that the browser does not take half an answer for all of it
		}
	}
}

func (route Route) begin(w http.ResponseWriter, first *api.PageChunk) {
	for _, name := range passedHeaders {
		value := first.Headers[name]
		if name == "Location" && strings.HasPrefix(value, "/") {
			value = route.Prefix + value
		}
		if value != "" {
			w.Header().Set(name, value)
		}
	}
	w.WriteHeader(int(first.Status))
}
