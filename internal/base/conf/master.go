package conf

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/flint/flint/internal/base/machine"
)

// MasterKind tells which backend runs an application's tasks.
type MasterKind int

const (
	// Local runs tasks in the driver's own process.
	Local MasterKind = iota
	// LocalCluster runs them in executor processes on the driver's machine.
	LocalCluster
	// Standalone runs them on a master's workers.
	Standalone
	// Kubernetes runs them in pods.
	Kubernetes
)

// Master is a parsed master string.
type Master struct {
	Kind        MasterKind
	Executors   int   // W of local-cluster[W,C,M]; 1 for Local
	Cores       int   // of each executor, with * resolved
	Memory      int64 // of each executor, in bytes; 0 for Local
	MaxFailures int   // F of local[N,F], which overrides spark.task.maxFailures; 0 if not given
	// Address is a standalone master's host:port, or the URL of Kubernetes' API server, which is empty for that of the kubeconfig.
	Address string
}

// DefaultMasterPort is that of a master's URL which gives none.
const DefaultMasterPort = 7077

// OnCluster reports whether executors come from a cluster's manager.
func (m Master) OnCluster() bool { return m.Kind == Standalone || m.Kind == Kubernetes }

// maxMasterNumber keeps a slip of the finger from overflowing a product of the numbers.
const maxMasterNumber = 1 << 24

var (
	localPattern        = regexp.MustCompile(`^local\[(\d+|\*)(?:\s*,\s*(\d+))?\]$`)
	localClusterPattern = regexp.MustCompile(`^local-cluster\[\s*(\d+)\s*,\s*(\d+)\s*,\s*(\d+)\s*\]$`)

	errMasterForm = errors.New("a master is local, local[N], local[*], local[N,F], local[*,F] or local-cluster[W,C,M], " +
		"for N threads, F failures of a task, or W executors with C cores and M MiB each; or else spark://HOST:PORT or k8s://https://HOST:PORT")
)

// ParseMaster reads a master string. Its error gives the accepted forms.
func ParseMaster(text string) (Master, error) {
	if text == "local" {
		return Master{Kind: Local, Executors: 1, Cores: 1}, nil
	}
	if match := localPattern.FindStringSubmatch(text); match != nil {
		n, err := masterNumbers(match[1:])
		if err != nil {
			return Master{}, err
		}
		return Master{Kind: Local, Executors: 1, Cores: n[0], MaxFailures: n[1]}, nil
	}
	if match := localClusterPattern.FindStringSubmatch(text); match != nil {
		n, err := masterNumbers(match[1:])
		if err != nil {
			return Master{}, err
		}
		return Master{Kind: LocalCluster, Executors: n[0], Cores: n[1], Memory: int64(n[2]) * MiB}, nil
	}
	switch scheme, rest, _ := strings.Cut(text, "://"); scheme {
	case "spark", "flint":
		return standaloneMaster(rest)
	case "k8s":
		if rest != "" && !strings.Contains(rest, "://") {
			rest = "https://" + rest
		}
		if _, err := url.Parse(rest); err == nil && text != scheme {
			return Master{Kind: Kubernetes, Address: rest}, nil
		}
	}
	return Master{}, errMasterForm
}

func standaloneMaster(address string) (Master, error) {
	if strings.Contains(address, ",") {
		return Master{}, errors.New("name one master: it has no standbys, and recovers from its own disk instead")
	}
	u, err := url.Parse("//" + strings.TrimSuffix(address, "/"))
	if err != nil || u.Hostname() == "" || u.String() != "//"+u.Host {
		return Master{}, errMasterForm
	}
	port := cmp.Or(u.Port(), strconv.Itoa(DefaultMasterPort))
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return Master{}, fmt.Errorf("the port %s is not between 1 and 65535", port)
	}
	return Master{Kind: Standalone, Address: net.JoinHostPort(u.Hostname(), port)}, nil
}

// masterNumbers reads the fields between a master's brackets. One that was left out is 0.
func masterNumbers(fields []string) ([]int, error) {
	numbers := make([]int, len(fields))
	for i, field := range fields {
		switch field {
		case "":
		case "*":
			numbers[i] = machine.Cores()
		default:
			n, err := strconv.Atoi(field)
			if err != nil || n < 1 || n > maxMasterNumber {
				return nil, fmt.Errorf("%s is not between 1 and %d; %w", field, maxMasterNumber, errMasterForm)
			}
			numbers[i] = n
		}
	}
	return numbers, nil
}

// Master returns the parsed value of MasterURL.
func (s *Settings) Master() Master {
	master, _ := ParseMaster(MasterURL.Get(s)) // New has validated it
	return master
}

// validMaster passes on a master string that parses.
func validMaster(text string) (string, error) {
	_, err := ParseMaster(text)
	return text, err
}
