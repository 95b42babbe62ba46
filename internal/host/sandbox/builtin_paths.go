package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// environment is a list of NAME=VALUE entries, in which the last entry for a name applies.
type environment []string

func (e environment) getValue(name string) string {
	for _, entry := range slices.Backward(e) {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}

func (e environment) getHomePath(relative string) string {
	return filepath.Join(e.getValue("HOME"), relative)
}

func (e environment) getCachePath(name string) string {
	if runtime.GOOS == "darwin" {
		return e.getHomePath("Library/Caches/" + name)
	}
	return filepath.Join(cmp.Or(e.getValue("XDG_CACHE_HOME"), e.getHomePath(".cache")), name)
}

func (e environment) getRuntimePath(name string) string {
	return filepath.Join(cmp.Or(e.getValue("XDG_RUNTIME_DIR"), fmt.Sprint("/run/user/", os.Getuid())), name)
}

// preparePackageCaches returns the cache directories of package managers. It creates those of the programs on PATH, since a
// child cannot create them in a read-only parent. The whole of ~/.cache is not included, because shells run code from there.
func preparePackageCaches(env environment) (paths []string) {
	goPath, _, _ := strings.Cut(cmp.Or(env.getValue("GOPATH"), env.getHomePath("go")), ":")
	cargoHome := cmp.Or(env.getValue("CARGO_HOME"), env.getHomePath(".cargo"))
	gradleHome := cmp.Or(env.getValue("GRADLE_USER_HOME"), env.getHomePath(".gradle"))
	dataHome := cmp.Or(env.getValue("XDG_DATA_HOME"), env.getHomePath(".local/share"))
	for program, directories := range map[string][]string{
		"npm":      {cmp.Or(env.getValue("npm_config_cache"), env.getValue("NPM_CONFIG_CACHE"), env.getHomePath(".npm")), env.getCachePath("node-gyp")},
		"corepack": {env.getHomePath(".cache/node/corepack")},
		"pnpm":     {dataHome + "/pnpm/store", env.getCachePath("pnpm")},
		"yarn":     {env.getCachePath("yarn"), env.getHomePath(".yarn/berry")},
		"bun":      {env.getHomePath(".bun/install/cache")},
		"deno":     {cmp.Or(env.getValue("DENO_DIR"), env.getCachePath("deno"))},
		"go":       {cmp.Or(env.getValue("GOCACHE"), env.getCachePath("go-build")), cmp.Or(env.getValue("GOMODCACHE"), goPath+"/pkg/mod"), goPath + "/pkg/sumdb"},
		"pip3":     {cmp.Or(env.getValue("PIP_CACHE_DIR"), env.getCachePath("pip"))},
		"uv":       {cmp.Or(env.getValue("UV_CACHE_DIR"), env.getHomePath(".cache/uv")), dataHome + "/uv"},
		"cargo":    {cargoHome + "/registry", cargoHome + "/git"},
		"mvn":      {env.getHomePath(".m2/repository")},
		"gradle":   {gradleHome + "/caches", gradleHome + "/wrapper", gradleHome + "/daemon", gradleHome + "/native", gradleHome + "/.tmp"},
	} {
		isInstalled := slices.ContainsFunc(filepath.SplitList(env.getValue("PATH")), func(directory string) bool {
			_, err := os.Stat(filepath.Join(directory, program))
			return err == nil
		})
		for _, directory := range directories {
			if isInstalled && filepath.IsAbs(directory) {
				_ = os.MkdirAll(directory, 0o700) // A cache that cannot be created stays read-only.
			}
		}
		paths = append(paths, directories...)
	}
	return paths
}

// browserDirectories are relative to the XDG configuration and cache directories, or to their macOS equivalents.
var browserDirectories = []string{
	"google-chrome", "google-chrome-beta", "google-chrome-unstable", "chromium", "BraveSoftware", "microsoft-edge", "microsoft-edge-beta",
	"microsoft-edge-dev", "vivaldi", "opera", "mozilla", "epiphany",
}

var macOSBrowserDirectories = []string{"Google", "Chromium", "BraveSoftware", "Microsoft Edge", "Vivaldi", "com.operasoftware.Opera", "Firefox", "Arc", "zen"}

// sensitiveHomePaths are relative to the home directory.
var sensitiveHomePaths = []string{
	// Browser profiles, which hold the owner's sign-in.
	".mozilla", ".librewolf", ".zen", ".local/share/epiphany", "snap/firefox", "snap/chromium", "snap/brave", "snap/opera", ".var/app",
	"Library/Safari", "Library/Cookies", "Library/WebKit", "Library/Containers/com.apple.Safari",
	// Container engines' sockets, and the X11 credential.
	".docker/run", ".docker/desktop", ".colima", ".lima", ".orbstack/run", ".rd/docker.sock", ".local/share/containers/podman/machine", ".Xauthority",
}

// sensitiveSystemPaths hold secrets, or sockets through which a client can run commands outside the sandbox.
var sensitiveSystemPaths = []string{
	"/run/dbus", "/run/systemd/private", "/run/docker.sock", "/var/run/docker.sock", "/run/docker", "/run/containerd", "/run/podman", "/run/crio",
	"/run/libvirt", "/run/snapd.socket", "/run/screen", "/run/postgresql", "/var/lib/incus/unix.socket", "/var/snap/lxd/common/lxd/unix.socket",
	"/tmp/.X11-unix", "/etc/wheelhouse/environment",
}

// listSensitivePaths returns the paths that are hidden from every child. Most of them do not exist on a given machine.
func listSensitivePaths(env environment) []string {
	paths := slices.Concat(sensitiveSystemPaths, []string{fmt.Sprint("/tmp/tmux-", os.Getuid()), env.getValue("XAUTHORITY")})
	paths = append(paths, listRunnerPaths(env)...)
	for _, relative := range sensitiveHomePaths {
		paths = append(paths, env.getHomePath(relative))
	}
	configHome, browsers := cmp.Or(env.getValue("XDG_CONFIG_HOME"), env.getHomePath(".config")), browserDirectories
	if runtime.GOOS == "darwin" {
		configHome, browsers = env.getHomePath("Library/Application Support"), macOSBrowserDirectories
	}
	for _, name := range browsers {
		paths = append(paths, filepath.Join(configHome, name), env.getCachePath(name))
	}
	for _, name := range []string{"bus", "systemd", "docker.sock", "docker", "podman", "containerd-rootless"} {
		paths = append(paths, env.getRuntimePath(name))
	}
	for _, name := range []string{"DOCKER_HOST", "CONTAINER_HOST"} {
		paths = append(paths, strings.TrimPrefix(env.getValue(name), "unix://"))
	}
	if _, address, found := strings.Cut(env.getValue("DBUS_SESSION_BUS_ADDRESS"), "path="); found {
		path, _, _ := strings.Cut(strings.ReplaceAll(address, ";", ","), ",")
		paths = append(paths, path)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !filepath.IsAbs(path) })
}

// listAllowedSockets returns the sockets, and directories of sockets, for name resolution, logging and signing commits.
func listAllowedSockets(env environment) []string {
	return []string{
		"/run/nscd", "/run/systemd/resolve", "/run/systemd/userdb", "/run/systemd/journal", "/run/avahi-daemon", "/var/lib/sss/pipes/nss", "/dev/log",
		"/var/run/mDNSResponder", "/var/run/syslog",
		env.getValue("SSH_AUTH_SOCK"), env.getRuntimePath("gnupg"), cmp.Or(env.getValue("GNUPGHOME"), env.getHomePath(".gnupg")),
	}
}
