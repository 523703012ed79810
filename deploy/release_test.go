//go:build release

package deploy

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/titan/titan/internal/testcluster"
)

func TestPackagesRunOutsideTheCheckout(t *testing.T) {
	c := securedLayout(t)
	unpack := tool(t, "dpkg-deb", "--raw-extract", "titan_1.2.3-rc1_"+runtime.GOARCH+".deb", "root")
	build := exec.Command("package/dist.sh")
	build.Env = append(os.Environ(), "VERSION=v1.2.3-rc1", "TARGETS=linux/"+runtime.GOARCH, "DIST="+c.Dir)
	run(t, build)
	inside := func(cmd *exec.Cmd) string {
		cmd.Dir = c.Dir
		return run(t, cmd)
	}
	inside(tool(t, "sha256sum", "--check", "SHA256SUMS"))
	inside(unpack)
	archive := "titan_1.2.3-rc1_linux_" + runtime.GOARCH
	inside(tool(t, "tar", "-xzf", archive+".tar.gz"))

	root := filepath.Join(c.Dir, "root")
	binary := filepath.Join(root, "usr/bin/titan")
	if read(t, binary) != read(t, filepath.Join(c.Dir, archive, "titan")) {
		t.Error("the archive and the .deb hold different binaries")
	}
	for got, want := range map[string]string{
		inside(exec.Command(binary, "version")):          "1.2.3-rc1",
		read(t, filepath.Join(root, "DEBIAN/control")):   "Version: 1.2.3~rc1\n",
		read(t, filepath.Join(root, "DEBIAN/conffiles")): "/etc/titan/server.env\n",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("want %q in:\n%s", want, got)
		}
	}
	d := unitDeployment(t, filepath.Join(root, "lib/systemd/system"), filepath.Join(root, "etc/titan"))
	d.binary = binary
	rehearse(t, c, d)
}

func TestComposeAcceptsTheFile(t *testing.T) {
	run(t, tool(t, "docker-compose", "--file", "docker/compose.yaml", "config", "--quiet"))
}

// A real API server checks every field, and the restricted pod security level.
// With no nodes, nothing that it accepts runs.
func TestKubernetesAcceptsTheManifests(t *testing.T) {
	c := testcluster.New(t, testcluster.Options{Secure: true})
	pem, port := filepath.Join(c.CredentialsDir, "server.pem"), c.FreePort()
	store, peer := fmt.Sprint("http://127.0.0.1:", port+1), fmt.Sprint("http://127.0.0.1:", port+2)
	for _, cmd := range []*exec.Cmd{
		tool(t, "etcd", "--data-dir=etcd", "--listen-client-urls="+store, "--advertise-client-urls="+store, "--listen-peer-urls="+peer),
		tool(t, "kube-apiserver", "--etcd-servers="+store, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", fmt.Sprint("--secure-port=", port),
			"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/24", "--tls-cert-file="+pem, "--tls-private-key-file="+pem,
			"--service-account-issuer=test", "--service-account-key-file="+pem, "--service-account-signing-key-file="+pem,
			"--token-auth-file="+c.WriteFile("tokens.csv", c.Token+",admin,1,system:masters\n")),
	} {
		cmd.Dir = c.Dir
		check(t, cmd.Start())
		t.Cleanup(func() { _ = cmd.Wait() })
	}
	kubectl := func(args ...string) *exec.Cmd {
		return tool(t, "kubectl", append(args, "--kubeconfig=/dev/null", "--cache-dir="+c.Dir, fmt.Sprint("--server=https://127.0.0.1:", port),
			"--certificate-authority="+filepath.Join(c.CredentialsDir, "ca.pem"), "--token="+c.Token, "--warnings-as-errors")...)
	}
	testcluster.Eventually(t, "the API server", func() error { return kubectl("get", "--raw=/readyz").Run() })
	run(t, kubectl("create", "namespace", "titan"))
	run(t, kubectl("label", "namespace", "titan", "pod-security.kubernetes.io/warn=restricted"))
	if output := run(t, kubectl("apply", "--validate=strict", "--kustomize", "kubernetes")); strings.Count(output, " created") != 5 {
		t.Errorf("applied:\n%s", output)
	}
}
