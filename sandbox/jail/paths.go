package jail

import "path/filepath"

// System returns a Spec in which the system's programs run: its directories
// are readable, less the secrets that root could read there.
func System() Spec {
	return Spec{
		Read: []string{
			"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/sys",
			"/etc/resolv.conf", // Often a link into /run.
			"/nix/store", "/run/current-system", "/gnu/store", "/snap", "/home/linuxbrew/.linuxbrew",
			"/var/lib/dpkg", "/var/cache/fontconfig",
			// Not all of /System: /System/Volumes/Data is a second way to every user's files.
			"/System/Library", "/System/Applications", "/System/Cryptexes", "/System/DriverKit", "/System/iOSSupport",
			"/System/Volumes/Preboot/Cryptexes", "/Library", "/Applications", "/private/var/db", "/private/var/select",
		},
		Hidden: []string{
			"/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/sudoers", "/etc/sudoers.d",
			"/etc/ssh", "/etc/ssl/private", "/etc/pki/tls/private", "/etc/letsencrypt", "/etc/krb5.keytab",
			"/etc/kubernetes", "/etc/rancher", "/etc/wireguard", "/etc/NetworkManager/system-connections",
			"/Library/Keychains",
		},
	}
}

// HomeToolchains is where compilers, interpreters and their downloaded modules
// live in a home. It leaves out the files beside them that hold registry tokens.
var HomeToolchains = []string{
	"~/go/bin", "~/go/pkg/mod", "~/sdk", "~/.gvm", "~/.goenv",
	"~/.cargo/bin", "~/.cargo/env", "~/.cargo/registry", "~/.cargo/git", "~/.rustup",
	"~/.nvm", "~/.volta", "~/.fnm", "~/.local/share/fnm", "~/.nodenv", "~/.bun/bin", "~/.bun/install", "~/.deno/bin", "~/.npm-global",
	"~/.local/share/pnpm", "~/Library/pnpm", "~/.cache/node/corepack", "~/.cache/ms-playwright",
	"~/.pyenv", "~/.local/share/uv/python", "~/.local/share/uv/tools", "~/.local/share/pipx", "~/.local/pipx",
	"~/.virtualenvs", "~/.local/share/virtualenvs", "~/.cache/pypoetry/virtualenvs", "~/.local/share/pypoetry",
	"~/miniconda3", "~/anaconda3", "~/miniforge3", "~/micromamba", "~/.conda/envs", "~/.pixi",
	"~/.local/share/mise", "~/.asdf", "~/.tool-versions", "~/.linuxbrew", "~/.nix-profile",
	"~/.rbenv", "~/.rvm", "~/.gem/ruby", "~/.sdkman", "~/.jdks", "~/.m2/repository", "~/.gradle/caches", "~/.gradle/wrapper", "~/.ghcup", "~/.opam", "~/.juliaup",
	"~/.local/bin", "~/.local/lib",
	"~/Library/Caches/ms-playwright", "~/Library/Caches/pypoetry/virtualenvs", "~/Library/Application Support/pypoetry/venv",
	"~/Library/Application Support/pipx", "~/Library/Application Support/fnm", "~/Library/Python",
	"~/Library/Java/JavaVirtualMachines", "~/Library/Developer/Toolchains", "~/Library/Android/sdk",
}

// Toolchains returns HomeToolchains for one home.
func Toolchains(home string) []string {
	paths := make([]string, len(HomeToolchains))
	for i, path := range HomeToolchains {
		paths[i] = filepath.Join(home, path[1:])
	}
	return paths
}
