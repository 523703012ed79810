package deploy

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/titan/titan/internal/testcluster"
)

func TestComposeCommandLines(t *testing.T) {
	t.Parallel()
	var compose struct {
		Services map[string]struct {
			Entrypoint, Command []string
			Healthcheck         struct{ Test []string }
		}
	}
	check(t, yaml.Unmarshal([]byte(read(t, "docker/compose.yaml")), &compose))
	server, setup := compose.Services["server-1"], compose.Services["init"]
	for _, name := range []string{"server-2", "server-3"} {
		if !slices.Equal(compose.Services[name].Command, server.Command) {
			t.Errorf("%s differs from server-1", name)
		}
	}

	c := testcluster.New(t, testcluster.Options{Servers: 3, Secure: true})
	for _, volume := range []string{"etc/titan/server", "etc/titan/worker", "var/lib/titan"} {
		check(t, os.MkdirAll(filepath.Join(c.Dir, volume), 0o755))
	}
	initialise := func() string {
		script := strings.NewReplacer("/var/", c.Dir+"/var/", "/etc/", c.Dir+"/etc/").Replace(setup.Command[0])
		cmd := exec.Command(setup.Entrypoint[0], append(setup.Entrypoint[1:], script)...)
		cmd.Env = c.Command().Env
		run(t, cmd)
		return read(t, filepath.Join(c.Dir, "etc/titan/server/server.pem"))
	}
	if first := initialise(); first != initialise() {
		t.Error("a second start replaced the credentials")
	}
	// The test's clients know other credentials, so the volume gets those.
	keys := filepath.Join(c.Dir, "var/lib/titan/keys")
	check(t, errors.Join(os.RemoveAll(keys), os.Symlink(c.CredentialsDir, keys)))
	initialise()

	probe := server.Healthcheck.Test[len(server.Healthcheck.Test)-1]
	rehearse(t, c, deployment{
		server: process{args: server.Command}, worker: process{args: compose.Services["worker"].Command},
		probes: []string{strings.TrimPrefix(probe, "https://127.0.0.1:7400")},
	})
}

// The image is built from the folders that Dockerfile.dockerignore lets in.
func TestImageSourceHoldsEveryPackage(t *testing.T) {
	t.Parallel()
	const module = "github.com/titan/titan/"
	allowed := strings.Fields(read(t, "docker/Dockerfile.dockerignore"))
	packages := strings.Fields(run(t, exec.Command("go", "list", "-deps", module+"cmd/titan")))
	for _, path := range packages {
		if inside, ours := strings.CutPrefix(path, module); ours {
			if folder, _, _ := strings.Cut(inside, "/"); !slices.Contains(allowed, "!"+folder) {
				t.Errorf("%s is left out of the image's source", inside)
			}
		}
	}
	_, rest, _ := strings.Cut(read(t, "../go.mod"), "\ngo ")
	if release := strings.Join(strings.Split(strings.Fields(rest)[0], ".")[:2], "."); !strings.Contains(read(t, "docker/Dockerfile"), "golang:"+release+"-") {
		t.Errorf("the image is not built with Go %s", release)
	}
}

type probe struct {
	HTTPGet struct{ Scheme, Path string } `yaml:"httpGet"`
}

type container struct {
	Args      []string
	Startup   probe `yaml:"startupProbe"`
	Liveness  probe `yaml:"livenessProbe"`
	Readiness probe `yaml:"readinessProbe"`
}

func containerOf(t *testing.T, path string) container {
	t.Helper()
	for decoder := yaml.NewDecoder(strings.NewReader(read(t, path))); ; {
		var object struct {
			Spec struct {
				Template struct {
					Spec struct{ Containers []container }
				}
			}
		}
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			t.Fatalf("%s has no container", path)
		}
		check(t, err)
		if containers := object.Spec.Template.Spec.Containers; len(containers) > 0 {
			return containers[0]
		}
	}
}

func TestKubernetesCommandLines(t *testing.T) {
	t.Parallel()
	server := containerOf(t, "kubernetes/servers.yaml")
	d := deployment{server: process{args: server.Args}, worker: process{args: containerOf(t, "kubernetes/workers.yaml").Args}}
	for _, p := range []probe{server.Startup, server.Liveness, server.Readiness} {
		if p.HTTPGet.Scheme != "HTTPS" {
			t.Errorf("probe %+v does not use HTTPS", p)
		}
		d.probes = append(d.probes, p.HTTPGet.Path)
	}
	rehearse(t, securedLayout(t), d)
}
