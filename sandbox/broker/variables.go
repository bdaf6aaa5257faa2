package broker

import (
	"slices"
	"strings"

	"agy-auto/sandbox/grant"
)

// plainVariables may be set by a command line for any brokered program. None names a program or a file of settings.
var plainVariables = []string{
	"LANG", "LC_ALL", "TZ", "TERM", "NO_COLOR", "CLICOLOR", "CLICOLOR_FORCE", "COLUMNS", "CI",
	"GH_REPO", "GH_HOST", "GH_TOKEN", "GITHUB_TOKEN", "GH_DEBUG", "GH_FORCE_TTY", "GH_PROMPT_DISABLED", "GH_NO_UPDATE_NOTIFIER",
	"DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_BUILDKIT", "DOCKER_DEFAULT_PLATFORM", "DOCKER_API_VERSION", "DOCKER_CLI_HINTS",
	"COMPOSE_PROJECT_NAME", "COMPOSE_PROFILES", "COMPOSE_BAKE", "COMPOSE_DOCKER_CLI_BUILD", "BUILDX_BUILDER", "BUILDKIT_PROGRESS",
}

// clientPrefixes start the variables by which gh and the container clients choose what to act on.
var clientPrefixes = []string{"GH_", "DOCKER_", "COMPOSE_", "BUILDX_", "BUILDKIT_", "CONTAINER_", "CONTAINERS_", "PODMAN_", "NERDCTL_"}

// The variables that can lead a program, or a helper that it starts, to code or to a file of settings.
var (
	loaderPrefixes = []string{
		"LD_", "DYLD_", "GCONV_", "BASH", "PYTHON", "PERL", "RUBY", "NODE_OPTIONS", "NODE_PATH", "JAVA_", "_JAVA_", "OPENSSL_", "SSL_",
		"XDG_", "GIT_", "SSH_", "GNUPG", "GPG_", "KRB5", "CURL_", "RSYNC_", "CLOUDSDK_", "AWS_CONFIG", "AWS_SHARED", "AZURE_CONFIG", "AGY_",
	}
	loaderSuffixes = []string{"PATH", "HOME", "EDITOR", "VISUAL", "PAGER", "BROWSER", "ASKPASS", "_PROXY", "SHELL", "SHELLOPTS", "TMPDIR"}
)

func hasAnyPrefix(name string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// loads reports whether a variable can make a program load code or settings.
func loads(name string) bool {
	name = strings.ToUpper(name)
	return name == "ENV" || hasAnyPrefix(name, loaderPrefixes) || hasAnyPrefix(name, clientPrefixes) ||
		slices.ContainsFunc(loaderSuffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}

// passes reports whether a program gets a variable that the command line sets.
// A container client hands any other to containers and to Compose files.
func passes(program, name string) bool {
	return slices.Contains(plainVariables, name) || grant.RunsContainers(program) && !loads(name)
}

// matters reports whether a variable that the line sets can change what a call does.
func matters(program, name string) bool {
	isClient := program == "gh" || grant.RunsContainers(program)
	isInteractive := strings.HasSuffix(name, "PAGER") || strings.HasSuffix(name, "EDITOR") // No client starts either.
	return passes(program, name) || isClient && hasAnyPrefix(name, clientPrefixes) && !isInteractive
}
