//go:build integration && linux

package kubernetes_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/flint/flint/internal/testing/proctest"
	"github.com/flint/flint/internal/testing/servers"
)

const (
	// Pods with builtImage run inside builtRoot, which has the files of the image that the Dockerfile makes.
	builtImage, builtRoot = "built", "/mnt/built-image"
	// imagePath is the PATH that container runtimes give to an image which sets none.
	imagePath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
)

// buildah needs no daemon. Its store is a folder of the test's own.
type buildah struct {
	*space
	store string
}

func (b buildah) run(args ...string) string {
	b.Helper()
	global := []string{"--root", b.store + "/images", "--runroot", b.store + "/run", "--storage-driver", "vfs"}
	return proctest.Start(b, exec.Command("buildah", append(global, args...)...)).Ends(0)
}

// jobInBuiltImage gives the Dockerfile the flint command that the tests have built, in the place of its first stage.
// That stage would compile Flint again, and buildah cannot RUN in the tests' user namespace, which forbids setgroups.
func jobInBuiltImage(s *space) {
	b := buildah{s, s.TempDir()}
	b.run("build", "--isolation", "chroot", "--pull-never", "--build-context", "build="+programs, "--build-arg", "BASE_IMAGE=scratch",
		"-f", servers.InModule(s, "kubernetes/Dockerfile"), "-t", "localhost/flint", "--output", "type=local,dest="+builtRoot, s.TempDir())
	config := b.run("inspect", "--type", "image", "--format", "{{.OCIv1.Config.User}} {{.OCIv1.Config.Entrypoint}}", "localhost/flint")
	if mode := must(os.Stat(builtRoot + "/usr/local/bin/flint")).Mode(); strings.TrimSpace(config) != "65532:65532 [flint]" || mode&0o005 != 0o005 {
		s.Errorf("the image has %q, and a command of mode %v", config, mode)
	}

	s.write("note.txt", "hello")
	p := s.submit("-c spark.kubernetes.container.image=" + builtImage + " --files note.txt JOB GATE")
	executor := s.container(s.atGate(2)[0].Name)
	executor.Await("reducing hello")
	if _, err := os.Stat(fmt.Sprint("/proc/", executor.PID(), "/root/bin/sh")); !os.IsNotExist(err) {
		s.Errorf("an executor sees more than the image: %v", err)
	}
	s.right(p, "started app-")
}
